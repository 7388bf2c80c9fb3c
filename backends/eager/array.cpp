#include "prim/backends/eager/array.h"

#include <algorithm>

#include "prim/backends/eager/overlap.h"
#include "prim/backends/eager/tape.h"
#include "prim/kernels/device.h"

namespace prim {
namespace {

void refuse_negative(const Extents& sizes) {
  if (std::ranges::any_of(sizes, [](int64_t size) { return size < 0; }))
    fail("shape {} has a negative size", to_string(sizes));
}

void refuse_history(const Array& array, std::string_view what) {
  if (array.needs_gradient() && eager::is_recording())
    fail("{}: the array needs a gradient, which would not flow back; use detached() first", what);
}

Tensor copy_on(Device device, const Tensor& tensor) {
  Tensor packed = eager::empty(tensor.dtype, tensor.sizes, tensor.device);
  eager::copy_elements(tensor, packed);
  if (device == tensor.device) return packed;
  Tensor moved = eager::empty(tensor.dtype, tensor.sizes, device);
  copy_bytes(moved.data, device, packed.data, packed.device, byte_count(moved.dtype, moved.sizes));
  return moved;
}

}  // namespace

Array::Array(Tensor tensor)
    : state_(std::make_shared<eager::State>(std::move(tensor), std::make_shared<eager::Writes>())) {}

Array Array::of(const Extents& sizes, const std::vector<double>& values, DType dtype, Device device) {
  refuse_negative(sizes);
  const Tensor host = Tensor::of(dtype, sizes, values);
  return Array(device == Device::cpu ? host : copy_on(device, host));
}

Array Array::full(const Extents& sizes, double value, DType dtype, Device device) {
  refuse_negative(sizes);
  return Array(copy_on(device, of({}, {value}, dtype, device).tensor().broadcast_to(sizes)));
}

eager::State& Array::state() const {
  if (!state_) fail("the array is absent");
  return *state_;
}

const Tensor& Array::tensor() const { return state().tensor; }

std::vector<double> Array::values() const {
  return (device() == Device::cpu ? tensor() : copy_on(Device::cpu, tensor())).values();
}

uint64_t Array::version() const { return state().writes->version; }

Array Array::detached() const { return Array(std::make_shared<eager::State>(tensor(), state().writes)); }

Array Array::view(const Extents& sizes, const Extents& strides, int64_t offset) const {
  refuse_history(*this, "view");
  refuse_negative(sizes);
  if (sizes.size() != strides.size())
    fail("view: there are {} sizes but {} strides", sizes.size(), strides.size());
  // In a type that no product of a size and a stride overflows.
  long double lowest = offset;
  long double highest = offset;
  for (size_t axis = 0; axis < sizes.size(); ++axis)
    (strides[axis] < 0 ? lowest : highest) += static_cast<long double>(sizes[axis] - 1) * strides[axis];
  const std::span<std::byte> whole = eager::footprint(tensor());
  const auto size = static_cast<long double>(size_of(dtype()));
  const long double before = (tensor().address(0) - whole.data()) / size;
  const bool empty = element_count(sizes) == 0;
  if (!empty && (before + lowest < 0 || before + highest >= whole.size() / size)) {
    fail("view: shape {} at offset {} with strides {} reaches outside the array", to_string(sizes), offset,
         to_string(Attribute(std::vector(strides.begin(), strides.end()))));
  }
  Array viewed = detached();
  Tensor& part = viewed.state().tensor;
  part.data = part.address(empty ? 0 : offset);
  part.sizes = sizes;
  part.strides = strides;
  return viewed;
}

Array Array::copied_to(Device device) const {
  refuse_history(*this, "copied_to");
  return Array(copy_on(device, tensor()));
}

Array Array::require_gradient() const {
  if (!is_float(dtype())) fail("require_gradient: the array is {}; only floats have one", name_of(dtype()));
  if (!needs_gradient()) state().source = {std::make_shared<eager::Step>()};
  if (state().source.step->program)
    fail(
        "require_gradient: the array was computed from a leaf, so it is none; use grad, or detached() first");
  return *this;
}

bool Array::needs_gradient() const { return state().source.step != nullptr; }

Array Array::gradient() const {
  if (!needs_gradient()) return {};
  const std::lock_guard lock(state().source.step->mutex);
  return state().source.step->gradient;
}

void Array::clear_gradient() const {
  if (!needs_gradient()) return;
  const std::lock_guard lock(state().source.step->mutex);
  state().source.step->gradient = {};
}

}  // namespace prim
