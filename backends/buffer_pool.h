#pragma once

#include <algorithm>
#include <vector>

#include "prim/kernels/device.h"

namespace prim {

// Temporaries are kept between runs, so a steady caller pays for no allocation and no page fault.
class BufferPool {
 public:
  explicit BufferPool(Device device) : device_(device) {}

  Tensor take(DType dtype, const Extents& sizes) {
    const size_t bytes = byte_count(dtype, sizes);
    const auto idle = [](const Buffer& buffer) { return buffer.memory.use_count() == 1; };
    auto buffer =
        std::ranges::find_if(buffers_, [&](const Buffer& b) { return b.bytes >= bytes && idle(b); });
    if (buffer == buffers_.end()) {
      // One that is too small makes way, so that growing sizes do not pile up buffers.
      const auto outgrown = std::ranges::find_if(buffers_, idle);
      if (outgrown != buffers_.end()) buffers_.erase(outgrown);
      buffer = buffers_.insert(std::ranges::upper_bound(buffers_, bytes, {}, &Buffer::bytes),
                               {bytes, allocate(device_, bytes)});
    }
    buffer->used = bytes;
    size_t live = bytes;
    for (const Buffer& other : buffers_) live += idle(other) ? 0 : other.used;
    peak_ = std::max(peak_, live);
    Tensor tensor = Tensor::view(buffer->memory.get(), dtype, sizes, device_);
    tensor.owner = buffer->memory;
    return tensor;
  }

  // Of a tensor that came from a pool, or has no owner.
  static bool is_sole_holder(const Tensor& tensor) { return tensor.owner.use_count() == 2; }

  size_t peak_bytes() const { return peak_; }

 private:
  struct Buffer {
    size_t bytes;
    std::shared_ptr<void> memory;
    size_t used = 0;
  };

  Device device_;
  size_t peak_ = 0;
  std::vector<Buffer> buffers_;  // smallest first
};

}  // namespace prim
