// CUDA source to a kernel on the current device, through NVRTC and the driver.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace prim::compiler {

struct CudaLaunch {
  std::array<unsigned, 2> grid, block;
  std::vector<int64_t> words;  // the kernel's one argument
};

using CudaFunction = std::function<void(const CudaLaunch&)>;

// Empty if NVRTC can be used, else the reason why not. It needs no GPU.
std::string nvrtc_obstacle();
// The same for running what it makes.
std::string cuda_obstacle();

// Machine code for a compute capability such as 90.
std::string compile_cuda(const std::string& source, int capability);

// The source's function `kernel`.
CudaFunction load_cuda(const std::string& source);

}  // namespace prim::compiler
