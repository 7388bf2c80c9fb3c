// The buffers that one pass is timed on.
#pragma once

#include "prim/checker/problem.h"
#include "prim/ir/tensor.h"

namespace prim {

class Operands {
 public:
  // `shapes` are those of the op's own inputs. If `cold`, there are more sets of buffers than a cache holds.
  Operands(const Problem& problem, std::span<const Extents> shapes, Device device, bool cold);

  // The size of one set.
  static double bytes_of(const Problem& problem, std::span<const Extents> shapes);

  std::span<const Tensor> inputs() const { return std::span(tensors_).first(input_count_); }
  std::span<const Tensor> outputs() const { return std::span(tensors_).subspan(input_count_); }

  // Points the tensors at the set that has gone unused for longest.
  void rotate();

 private:
  std::vector<Tensor> tensors_;
  size_t input_count_;
  std::vector<size_t> pitches_;  // by tensor: the bytes from one set to the next
  size_t sets_ = 1;
  size_t leap_ = 1;
  size_t set_ = 0;
};

}  // namespace prim
