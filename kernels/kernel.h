// The kernels, found by op name and device.
#pragma once

#include <span>
#include <string_view>

#include "prim/ir/attribute.h"
#include "prim/ir/tensor.h"

namespace prim {

// The caller allocates the outputs and gives every attribute. Operands may have any strides. An output may be
// the very same view as an input, but may not otherwise overlap one.
//
// The kernel `OP_backward` takes the op's inputs and then the cotangent, and writes one gradient per input.
struct KernelCall {
  std::span<const Tensor> inputs;
  std::span<const Tensor> outputs;
  const Attributes& attributes;
  void* stream = nullptr;  // a cudaStream_t; CUDA kernels return without waiting for it
};

using Kernel = void (*)(const KernelCall&);

struct NamedKernel {
  const char* op;
  Kernel kernel;
};

// Null if the op has no kernel for the device in this build. Whether the device is present does not matter.
Kernel find_kernel(std::string_view op, Device device);

}  // namespace prim
