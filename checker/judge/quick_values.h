// An elementwise problem's values in f64, by compiled code: several times quicker than the reference.
#pragma once

#include "prim/checker/problem.h"
#include "prim/ir/backend.h"

namespace prim {

class QuickValues {
 public:
  // Null where nothing can be compiled.
  static std::unique_ptr<QuickValues> of(const Problem& problem);

  // Makes ready a block of the flat inputs, from element `first`. Blocks come in order, and start again at 0.
  void cover(std::span<const Tensor> inputs, int64_t first);
  const double* input(size_t port, int64_t first) const { return at(port, first); }
  const double* output(size_t index, int64_t first) const { return at(inputs_.size() + index, first); }

 private:
  const double* at(size_t result, int64_t first) const {
    return static_cast<const double*>(results_[result].data) + (first - first_);
  }

  std::unique_ptr<Executable> executable_;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> results_;  // the inputs widened, and then the outputs
  int64_t first_ = 0;
};

}  // namespace prim
