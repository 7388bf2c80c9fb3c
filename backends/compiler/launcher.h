// Fits a call's tensors to a generated kernel, on any device.
#pragma once

#include "prim/backends/compiler/generator.h"
#include "prim/backends/executor.h"

namespace prim::compiler {

// Compiles the fusion. An operand whose rows are not consecutive in memory goes through a packed copy.
Launch launcher(const Node& fusion, std::shared_ptr<const Generator> generator);

}  // namespace prim::compiler
