// A CUDA stream as the Queue of launch.h.
#pragma once

#include <cuda_runtime_api.h>

#include <vector>

#include "prim/kernels/cuda/launch.h"

namespace prim::cuda {

// Throws an Error that says what was being done.
void check(cudaError_t status, const char* doing);

class Stream {
 public:
  // Refuses, with the reason, if there is no device.
  explicit Stream(void* stream);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  template <class Kernel>
  void launch(const Kernel& kernel, Grid grid);  // in device_thread.cuh

  void* workspace(size_t bytes);
  void transfer(void* to, const void* from, size_t bytes);

  // Hands the workspaces back, to be reused once the work is done.
  void finish();

 private:
  cudaStream_t stream_;
  std::vector<void*> workspaces_;
};

}  // namespace prim::cuda
