// How an op over the rows of a tensor is written.
//
// It is a struct with a `name`, and `forward(row)` and `backward(row)`. The driver's Row has:
//
//   Row::Lane          the lane type V
//   length()           as a V
//   sum(f), max(f)     of f(at) over the row, the same in every lane; sum also takes an f that gives a Pair
//   keep(f)            a function equal to f, which the driver may evaluate once and store; one per row
//   write(f)           the result, or x's gradient; it comes last, since it may overwrite an input
//   write_one(v)       the result of an op that reduces
//   accumulate(f)      adds to the sums over rows that are the parameters' gradients; a Pair for two
//   is_ignored()       of a labelled row; if it is not, labelled_x() is the element that its label names, and
//                      is_labelled(at) is a mask
//
// where `at` has the members x, dy (backward only; one number for the row if the op reduces), weight and bias
// (if the op has those parameters). A forward pass reads the parameters only in write. A branch on a reduced
// value is taken by the whole row.
#pragma once

#include "prim/kernels/ops/op.h"

namespace prim::ops {

struct RowForm {
  int parameters = 0;      // vectors as long as a row that may follow x: a weight, then a bias
  bool along_dim = false;  // rows lie along the attribute `dim`, not along the last axes
  bool reduces = false;    // the result is one number a row
  bool labelled = false;   // x is followed by an index into each row, or by the attribute `ignore_index`
};

struct RowOp {
  static constexpr bool has_gradient = true;
};

// What stands for a weight and a bias that are not given. Adding -0 changes nothing, not even a zero's sign.
PRIM_INLINE double absent_parameter(int k) { return k == 0 ? 1 : -0.0; }

template <class V>
struct RowElement {
  V x, dy, weight, bias;
  int64_t index;  // the driver's own
};

template <bool backward, class Op, class Row>
PRIM_INLINE void apply_to_row(const Op& op, Row& row) {
  if constexpr (backward) {
    op.backward(row);
  } else {
    op.forward(row);
  }
}

}  // namespace prim::ops
