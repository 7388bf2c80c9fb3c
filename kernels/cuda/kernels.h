// The GPU's kernels, as the table of kernels sees them. Only a build with the toolkit defines them.
#pragma once

#include "prim/kernels/plan.h"

namespace prim::walks {
enum class IntegerOp : uint8_t;
}

namespace prim::cuda {

// For the op at `index` in a family.
template <class Family>
Kernel op_kernel(size_t index, bool backward);

std::vector<NamedKernel> structural_kernels();
void map_integers(walks::IntegerOp op, const KernelCall& call);

}  // namespace prim::cuda
