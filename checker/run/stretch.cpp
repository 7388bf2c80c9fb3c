#include "prim/checker/run/stretch.h"

#include <sys/mman.h>

#include <chrono>
#include <thread>

#include "prim/checker/run/mapping.h"
#include "prim/kernels/device.h"

namespace prim {
namespace {

constexpr size_t window_bytes = size_t{8} << 20;

// On a CPU the gap of an input is never written, so it is the kernel's one page of zeros. The gap of an
// output is one small window, mapped again and again.
std::shared_ptr<void> sparse_memory(size_t bytes, size_t end_bytes, const Descriptor* window,
                                    std::vector<std::span<std::byte>>& windowed) {
  // A signed 32-bit index reaches this far back.
  const auto mapping = std::make_shared<Mapping>(whole_pages(bytes), size_t{8} << 31);
  const size_t first = whole_pages(end_bytes);
  const size_t windows = (bytes - end_bytes - first) / window_bytes;
  const std::span<std::byte> gap = mapping->bytes().subspan(first, windows * window_bytes);
  if (window == nullptr) {
    mprotect(gap.data(), gap.size(), PROT_READ);
  } else {
    for (size_t i = 0; i < windows; ++i)
      mapping->share(first + i * window_bytes, window_bytes, window->get(), 0);
    windowed.push_back(gap);
  }
  return {mapping, mapping->bytes().data()};
}

// The system counts a page once for each place where it is mapped. This unmaps the windows as the subject
// goes, so that the process does not look, to a memory limit, as if it held all of them.
void keep_unmapping(const std::stop_token& stop, const std::vector<std::span<std::byte>>& windowed) {
  while (!stop.stop_requested()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    for (const std::span<std::byte> gap : windowed) madvise(gap.data(), gap.size(), MADV_DONTNEED);
  }
}

std::shared_ptr<void> zeroed_memory(Device device, size_t bytes) {
  std::shared_ptr<void> memory = allocate(device, bytes);
  const std::vector<std::byte> zeros(std::min(bytes, window_bytes));
  copy_bytes(memory.get(), device, zeros.data(), Device::cpu, zeros.size());
  for (size_t done = zeros.size(); done < bytes; done *= 2) {
    copy_bytes(static_cast<std::byte*>(memory.get()) + done, device, memory.get(), device,
               std::min(done, bytes - done));
  }
  return memory;
}

}  // namespace

void call_stretched(const Callable& callable, Device device, const Call& call, int64_t gap) {
  const Descriptor window = memory_file();
  extend(window, window_bytes);
  std::vector<std::span<std::byte>> windowed;
  std::vector<Tensor> large;

  // Calls move(small's part, large's part, bytes) for the head and the tail.
  const auto each_end = [](const Tensor& small, const Tensor& whole, auto move) {
    const int64_t head = small.count() / 2;
    const int64_t tail = small.count() - head;
    move(small.data, whole.data, head * size_of(small.dtype));
    move(small.address(head), whole.address(whole.count() - tail), tail * size_of(small.dtype));
  };
  for (const std::span<const Tensor> tensors : {call.inputs, call.outputs}) {
    for (const Tensor& small : tensors) {
      // What has an entry for each row stretches; a weight is longer than the rows are many.
      const bool stretches = !small.sizes.empty() && small.sizes[0] == call.inputs[0].sizes[0];
      Extents sizes = small.sizes;
      if (stretches) sizes[0] += gap;
      const size_t bytes = byte_count(small.dtype, sizes);
      const bool is_output = large.size() >= call.inputs.size();
      const std::shared_ptr<void> memory = stretches && device == Device::cpu
                                               ? sparse_memory(bytes, byte_count(small.dtype, small.sizes),
                                                               is_output ? &window : nullptr, windowed)
                                               : zeroed_memory(device, bytes);
      large.push_back(Tensor::view(memory.get(), small.dtype, sizes, device));
      large.back().owner = memory;
      each_end(small, large.back(), [&](void* part, void* place, size_t count) {
        copy_bytes(place, device, part, Device::cpu, count);
      });
    }
  }

  const std::span<const Tensor> outputs = std::span(large).last(call.outputs.size());
  {
    const std::jthread unmapper(keep_unmapping, windowed);
    callable({call.op, call.attributes, call.order, std::span(large).first(call.inputs.size()), outputs});
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    each_end(call.outputs[i], outputs[i], [&](void* part, void* place, size_t count) {
      copy_bytes(part, Device::cpu, place, device, count);
    });
  }
}

}  // namespace prim
