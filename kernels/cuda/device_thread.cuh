// The Thread of launch.h on a real GPU, and the one entry point that all kernels are launched through.
#pragma once

#include "prim/kernels/cuda/reduce.h"
#include "prim/kernels/cuda/stream.h"

namespace prim::cuda {

struct DeviceThread {
  __device__ int index() const { return static_cast<int>(threadIdx.x); }
  __device__ int size() const { return static_cast<int>(blockDim.x); }
  __device__ int64_t block() const { return blockIdx.x; }
  __device__ int64_t blocks() const { return gridDim.x; }
  __device__ void synchronize() const { __syncthreads(); }

  __device__ void* shared() const {
    __shared__ double memory[shared_bytes / sizeof(double)];
    return memory;
  }

  template <class T>
  __device__ T& storage() const {
    __shared__ T memory;
    return memory;
  }

  // Only the group is named in the mask, since other teams in the warp may be elsewhere.
  template <class T>
  __device__ Scalar<T> exchange(Scalar<T> x, int bit, int width) const {
    const unsigned group = ~0U >> (warp_size - width) << (index() % warp_size & -width);
    return __shfl_xor_sync(group, x.raw, bit);
  }
  template <class V>
  __device__ lane::Pair<V> exchange(lane::Pair<V> x, int bit, int width) const {
    return {exchange(x.first, bit, width), exchange(x.second, bit, width)};
  }
};

// As a grid constant, the kernel's tables can be indexed without being copied to each thread.
template <class Kernel>
__global__ void __launch_bounds__(Kernel::max_threads) enter(const __grid_constant__ Kernel kernel) {
  DeviceThread thread;
  kernel(thread);
}

template <class Kernel>
void Stream::launch(const Kernel& kernel, Grid grid) {
  void* arguments[] = {const_cast<Kernel*>(&kernel)};
  check(cudaLaunchKernel(enter<Kernel>, dim3(static_cast<unsigned>(grid.blocks)), dim3(grid.threads),
                         arguments, 0, stream_),
        "launching a kernel");
}

// The norms use it too, and it is compiled once.
extern template void run_job<Reduction::sum>(Stream&, ReduceJob);

}  // namespace prim::cuda
