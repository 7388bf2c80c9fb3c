// Checks a model op by op. Each op's fused and decomposed forms get the operands that the model really gives
// it, so an error neither hides behind the ops before it nor is blamed on those after.
#pragma once

#include "prim/backends/executor.h"
#include "prim/checker/report.h"
#include "prim/formats/model.h"

namespace prim {

struct ModelCheckOptions {
  Tensors inputs;  // the others are drawn at random
  std::string function;
  uint64_t seed = 0;
  KernelFinder kernels = find_kernel;
};

// Stops at the first op at which a form leaves the bound that the op's rule gives. There is a result for each
// op, dtype and form; one with the attributes "not reached" stands for nodes that never ran.
Report check_model(const Model& model, const ModelCheckOptions& options = {});

}  // namespace prim
