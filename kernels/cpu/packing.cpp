#include "prim/kernels/cpu/packing.h"

#include "prim/kernels/cpu/drivers.h"

namespace prim::cpu {

void copy(const Tensor& from, const Tensor& to) { convert({{&from, 1}, {&to, 1}, {}}); }

Tensor packed(const Tensor& tensor, DType dtype) {
  if (tensor.dtype == dtype && tensor.is_contiguous()) return tensor;
  Tensor result = Tensor::empty(dtype, tensor.sizes);
  copy(tensor, result);
  return result;
}

}  // namespace prim::cpu
