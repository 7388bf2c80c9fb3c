// A program as CUDA C++.
#pragma once

#include <string>

#include "prim/backends/compiler/generator.h"

namespace prim::compiler {

// How many consecutive elements a thread takes at a time.
int pack_size(const Program& program);

// The definitions that kernels rely on.
std::string cuda_prelude(bool with_f16);
bool uses_f16(const Program& program);

// A kernel whose one argument is a struct of 64-bit words, as cuda_launch fills it.
std::string cuda_kernel(const Program& program, std::string_view name);

}  // namespace prim::compiler
