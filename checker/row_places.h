// Where a rowwise op's rows lie in its first input, for the operands that have one number a row.
#pragma once

#include "prim/checker/problem.h"

namespace prim {

class RowPlaces {
 public:
  // `shape` is the first input's.
  RowPlaces(const Problem& problem, const Extents& shape)
      : shape_(shape), rowwise_(problem.form == Form::rowwise) {
    if (!rowwise_) return;
    const size_t axis = row_axis(problem.op, problem.attributes, shape.size());
    length_ = shape[axis];
    stride_ = row_major_strides(shape)[axis];
  }

  bool is_per_row(const Port& port, const Extents& sizes) const {
    return rowwise_ && !port.per_column && sizes != shape_;
  }

  // Rows and elements are both numbered in row-major order.
  int64_t row_of(int64_t element) const {
    return element / (stride_ * length_) * stride_ + element % stride_;
  }
  int64_t first_of(int64_t row) const { return row / stride_ * stride_ * length_ + row % stride_; }

 private:
  Extents shape_;
  bool rowwise_;
  int64_t length_ = 1, stride_ = 1;
};

// Whether the pass is the forward one of an op that gives one number a row.
inline bool reduces_rows(const Problem& problem) {
  const Graph& graph = problem.definition();
  return problem.form == Form::rowwise && problem.order == 0 &&
         graph.types[graph.outputs[0]].shape != graph.types[graph.inputs[0]].shape;
}

}  // namespace prim
