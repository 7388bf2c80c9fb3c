#include "prim/kernels/operands.h"

#include "prim/ir/error.h"

namespace prim {

void expect_operands(std::string_view op, const KernelCall& call, size_t inputs, size_t outputs) {
  if (call.inputs.size() != inputs || call.outputs.size() != outputs) {
    fail("{}: the kernel takes {} inputs and {} outputs, but was given {} and {}", op, inputs, outputs,
         call.inputs.size(), call.outputs.size());
  }
}

void expect_float(std::string_view op, const Tensor& tensor) {
  if (!is_float(tensor.dtype)) fail("{}: the kernel takes a float type, not {}", op, name_of(tensor.dtype));
}

void expect_type(std::string_view op, const Tensor& tensor, DType dtype, const Extents& sizes) {
  if (tensor.dtype != dtype || tensor.sizes != sizes) {
    fail("{}: an operand is {} {}, but must be {} {}", op, name_of(tensor.dtype), to_string(tensor.sizes),
         name_of(dtype), to_string(sizes));
  }
}

Axes::Axis axis_of(std::span<const Tensor* const> operands, size_t axis) {
  Axes::Axis result{operands[0]->sizes[axis], {}};
  for (size_t k = 0; k < operands.size(); ++k) result.strides[k] = operands[k]->strides[axis];
  return result;
}

}  // namespace prim
