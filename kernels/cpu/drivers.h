// The CPU's drivers: they take a loop over consecutive elements to any operands, on any number of threads.
#pragma once

#include "prim/kernels/cpu/loops.h"

namespace prim::walks {
enum class IntegerOp : uint8_t;
}

namespace prim::cpu {

// `op` points to the struct that the loops were made from.
void run(const MapPlan& plan, const OpLoops& loops, const void* op);
void run(const RowPlan& plan, const OpLoops& loops, const void* op);

void where(const KernelCall& call);
void convert(const KernelCall& call);
void reduce(Reduction reduction, const KernelCall& call);
void matmul(const KernelCall& call);
void conv2d(const KernelCall& call);
void max_pool2d(const KernelCall& call);

// Those of kernels/walks.
std::vector<NamedKernel> walk_kernels();
void map_integers(walks::IntegerOp op, const KernelCall& call);
void reduce_integers(Reduction reduction, const KernelCall& call);

}  // namespace prim::cpu
