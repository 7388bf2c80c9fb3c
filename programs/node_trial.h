// One node of a model on trial: its forms, and the exact result and the bound that they are held to.
#pragma once

#include "prim/backends/executor.h"
#include "prim/checker/report.h"

namespace prim {

class NodeTrial {
 public:
  // `written` is the node's lowering as the model has it, or else the node alone.
  NodeTrial(const Catalogue& catalogue, Graph alone, Graph written, KernelFinder kernels)
      : catalogue_(catalogue),
        alone_(std::move(alone)),
        written_(std::move(written)),
        kernels_(std::move(kernels)) {}

  // The fused form.
  void run(std::span<const Tensor> inputs, std::span<const Tensor> outputs, const Bindings& bindings) const;

  // Runs the decomposed form too, and adds to each form's result. `outputs` are those of `run`.
  void judge(std::span<const Tensor> inputs, std::span<const Tensor> outputs, const Bindings& bindings,
             Result& fused, Result& decomposed) const;

 private:
  Graph lowered_for(Via via, const Bindings& bindings) const;

  const Catalogue& catalogue_;
  Graph alone_;
  Graph written_;
  KernelFinder kernels_;
};

}  // namespace prim
