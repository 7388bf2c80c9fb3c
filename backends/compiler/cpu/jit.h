// LLVM IR to machine code in this process.
#pragma once

#include <memory>
#include <string>

#include "prim/kernels/cpu/machine.h"

namespace prim::compiler {

// Empty if LLVM can be used, else the reason why not.
std::string llvm_obstacle();

// The address of the function @kernel, which stays until the last copy of the pointer goes. The IR is taken
// as it is, since it arrives vectorised: LLVM only selects instructions and allocates registers.
std::shared_ptr<const void> compile_llvm(const std::string& text, Isa isa);

}  // namespace prim::compiler
