// The GPU's kernels, as the table of kernels sees them. Only a build with the toolkit defines them.
#pragma once

#include "prim/kernels/plan.h"

namespace prim::cuda {

// For the op at `index` in a family.
template <class Family>
Kernel op_kernel(size_t index, bool backward);

void where_kernel(const KernelCall& call);
void convert_kernel(const KernelCall& call);
void sum_kernel(const KernelCall& call);
void amax_kernel(const KernelCall& call);

}  // namespace prim::cuda
