// How an op over the rows of a tensor is written.
//
// It is a struct with a `name`, an `axis`, and `forward(row)` and `backward(row)`. The driver's Row has:
//
//   Row::Lane          the lane type V
//   length()           as a V
//   sum(f), max(f)     of f(at) over the row, the same in every lane; sum also takes an f that gives a Pair
//   keep(f)            a function equal to f, which the driver may evaluate once and store; one per row
//   write(f)           the result, or x's gradient; it comes last, since it may overwrite an input
//   accumulate(f)      adds to the sums over rows that are the parameters' gradients; a Pair for two
//
// where `at` has the members x, dy (backward only), weight and bias (if the op has those parameters). A
// forward pass reads the parameters only in write. A branch on a reduced value is taken by the whole row.
#pragma once

#include "prim/kernels/ops/op.h"

namespace prim::ops {

// `count` is how many vectors as long as a row follow x among the inputs: a weight, then a bias.
template <int count>
struct RowOp {
  static constexpr int parameters = count;
  static constexpr bool has_gradient = true;
};

template <class V>
struct RowElement {
  V x, dy, weight, bias;
  int64_t index;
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
