#include "prim/ir/tensor.h"

#include <sys/mman.h>

#include <cstdlib>

#include "prim/ir/error.h"
#include "prim/ir/text.h"

namespace prim {

std::string_view name_of(Device device) { return device == Device::cpu ? "cpu" : "cuda"; }

Device parse_device(std::string_view name) {
  const std::string wanted = lowercase(trim(name));
  if (wanted == "cpu") return Device::cpu;
  if (wanted == "cuda" || wanted == "gpu") return Device::cuda;
  throw unknown_name("device", name, {"cpu", "cuda"});
}

std::shared_ptr<void> allocate_host(size_t bytes) {
  constexpr size_t huge_page = size_t{2} << 20;
  const size_t alignment = bytes >= 2 * huge_page ? huge_page : 64;
  const size_t rounded = (bytes / alignment + (bytes % alignment != 0 || bytes == 0 ? 1 : 0)) * alignment;
  void* memory = std::aligned_alloc(alignment, rounded);
  if (memory == nullptr) fail("out of memory: could not allocate {} bytes", bytes);
  if (alignment == huge_page) madvise(memory, rounded, MADV_HUGEPAGE);
  return {memory, std::free};
}

size_t byte_count(DType dtype, const Extents& sizes) {
  int64_t bytes = 0;
  if (__builtin_mul_overflow(element_count(sizes), size_of(dtype), &bytes)) {
    fail("shape {} needs more than 2^63 bytes", to_string(sizes));
  }
  return bytes;
}

Tensor Tensor::empty(DType dtype, const Extents& sizes) {
  std::shared_ptr<void> memory = allocate_host(byte_count(dtype, sizes));
  Tensor tensor = view(memory.get(), dtype, sizes);
  tensor.owner = std::move(memory);
  return tensor;
}

Tensor Tensor::view(void* data, DType dtype, const Extents& sizes, Device device) {
  return {data, dtype, device, sizes, row_major_strides(sizes), nullptr};
}

Tensor Tensor::of(DType dtype, const Extents& sizes, std::span<const double> values) {
  if (element_count(sizes) != std::ssize(values)) {
    fail("shape {} holds {} elements, but {} were given", to_string(sizes), element_count(sizes),
         values.size());
  }
  Tensor tensor = empty(dtype, sizes);
  for (int64_t i = 0; i < std::ssize(values); ++i) store_element(dtype, tensor.address(i), values[i]);
  return tensor;
}

bool Tensor::is_contiguous() const {
  int64_t expected = 1;
  for (size_t axis = sizes.size(); axis-- > 0;) {
    if (sizes[axis] != 1 && strides[axis] != expected) return count() == 0;
    expected *= sizes[axis];
  }
  return true;
}

Tensor Tensor::broadcast_to(const Extents& target) const {
  return {data, dtype, device, target, broadcast_strides(sizes, strides, target), owner};
}

std::vector<double> Tensor::values() const {
  if (device != Device::cpu) fail("a tensor on {} must be copied to the host to be read", name_of(device));
  std::vector<double> result;
  result.reserve(count());
  for_each_offset(sizes, strides,
                  [&](int64_t offset) { result.push_back(load_element(dtype, address(offset))); });
  return result;
}

}  // namespace prim
