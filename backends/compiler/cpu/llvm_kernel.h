// A program's loops, in LLVM IR.
#pragma once

#include "prim/backends/compiler/passes.h"
#include "prim/kernels/cpu/machine.h"

namespace prim::compiler {

// What a generated function reads its arguments from.
struct CpuCall {
  int64_t rows;
  int64_t columns;
  int64_t stream;            // not 0 to store past the cache, where a row's outputs start on cache lines
  std::byte* const* starts;  // by port, and then the rows for kept values
  const int64_t* pitches;    // by port: the bytes from one row to the next
  const uint64_t* parameters;
  const LibraryLoop* const* loops;  // by the program's call
  decltype(&LibraryLoop::run) library;
};

using CpuKernel = void (*)(const CpuCall*);

std::string llvm_kernel(const Program& program, const Schedule& schedule, Isa isa,
                        std::string_view name = "kernel");

}  // namespace prim::compiler
