// gather and scatter_add.
#include <cstring>
#include <utility>

#include "prim/ir/error.h"
#include "prim/kernels/cpu/drivers.h"
#include "prim/kernels/cpu/packing.h"

namespace prim::cpu {
namespace {

// Calls visit(k, offset in x) for each element k of the index. `moved` is what is gathered or scattered.
template <class Visit>
void for_each_place(std::string_view op, const KernelCall& call, const Tensor& x, const Tensor& moved,
                    Visit visit) {
  const Tensor index = packed(call.inputs[1], DType::i64);
  const size_t axis = normalise_axis(call.attributes.integer("dim"), x.sizes.size(), op);
  Extents expected = x.sizes;
  if (index.sizes.size() == expected.size()) expected[axis] = index.sizes[axis];
  if (index.sizes != expected || moved.sizes != expected) {
    fail("{}: shapes {} and {} must be equal, and be x's shape {} except along dim {}", op,
         to_string(index.sizes), to_string(moved.sizes), to_string(x.sizes), axis);
  }
  Extents strides = x.strides;
  const int64_t stride = std::exchange(strides[axis], 0);
  int64_t k = 0;
  for_each_offset(index.sizes, strides, [&](int64_t line) {
    const int64_t place = static_cast<const int64_t*>(index.data)[k];
    if (place < 0 || place >= x.sizes[axis])
      fail("{}: index {} is out of range for dim {}, which has {} elements", op, place, axis, x.sizes[axis]);
    visit(k++, line + place * stride);
  });
}

// Integers are added as unsigned, so that a sum wraps round.
template <class T>
void scatter_in(DType dtype, const KernelCall& call) {
  const Tensor totals = Tensor::empty(dtype, call.inputs[0].sizes);
  const Tensor source = packed(call.inputs[2], dtype);
  copy(call.inputs[0], totals);
  for_each_place("scatter_add", call, totals, source, [&](int64_t k, int64_t offset) {
    static_cast<T*>(totals.data)[offset] += static_cast<const T*>(source.data)[k];
  });
  copy(totals, call.outputs[0]);
}

}  // namespace

void gather(const KernelCall& call) {
  const Tensor& x = call.inputs[0];
  const Tensor result = Tensor::empty(x.dtype, call.outputs[0].sizes);
  for_each_place("gather", call, x, result, [&](int64_t k, int64_t offset) {
    std::memcpy(result.address(k), x.address(offset), size_of(x.dtype));
  });
  copy(result, call.outputs[0]);
}

void scatter_add(const KernelCall& call) {
  switch (compute_type(call.inputs[0].dtype)) {
    case DType::f32: return scatter_in<float>(DType::f32, call);
    case DType::f64: return scatter_in<double>(DType::f64, call);
    default: return scatter_in<uint64_t>(DType::i64, call);
  }
}

}  // namespace prim::cpu
