// A strided view of memory on some device.
#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "prim/ir/dtype.h"
#include "prim/ir/extents.h"

namespace prim {

enum class Device : uint8_t { cpu, cuda };

std::string_view name_of(Device device);
Device parse_device(std::string_view name);

// Copies share the memory. Strides count elements, and may be zero or negative.
struct Tensor {
  void* data = nullptr;
  DType dtype = DType::f32;
  Device device = Device::cpu;
  Extents sizes;
  Extents strides;
  std::shared_ptr<void> owner;  // keeps `data` alive; null when the caller does

  // Uninitialised, row-major host memory, aligned to a cache line.
  static Tensor empty(DType dtype, const Extents& sizes);
  // A row-major view of the caller's memory.
  static Tensor view(void* data, DType dtype, const Extents& sizes, Device device = Device::cpu);
  // Host memory holding `values`, each rounded to the dtype.
  static Tensor of(DType dtype, const Extents& sizes, std::span<const double> values);

  int64_t count() const { return element_count(sizes); }
  bool is_contiguous() const;
  Tensor broadcast_to(const Extents& target) const;

  std::byte* address(int64_t offset) const {
    return static_cast<std::byte*>(data) + offset * static_cast<int64_t>(size_of(dtype));
  }

  // A host tensor's elements in row-major order.
  std::vector<double> values() const;
};

// Host memory aligned to a cache line, and on huge pages when it is large.
std::shared_ptr<void> allocate_host(size_t bytes);

// The size of a row-major tensor. Refuses one that does not fit in 63 bits.
size_t byte_count(DType dtype, const Extents& sizes);

}  // namespace prim
