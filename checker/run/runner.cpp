#include "prim/checker/run/runner.h"

#include <algorithm>

#include "prim/checker/run/stretch.h"
#include "prim/kernels/device.h"

namespace prim {
namespace {

// Mirrors whole regions on the device, canaries and all, at the same alignment.
void call_on_device(const Callable& callable, Device device, const Call& call, const Staging& staging,
                    std::vector<std::pair<size_t, std::shared_ptr<void>>>& memory) {
  constexpr size_t alignment = 512;
  std::vector<Tensor> inputs(call.inputs.begin(), call.inputs.end());
  std::vector<Tensor> outputs(call.outputs.begin(), call.outputs.end());
  std::vector<std::byte*> mirrors;
  memory.resize(std::max(memory.size(), staging.regions.size()));
  for (const std::span<std::byte> region : staging.regions) {
    auto& [capacity, block] = memory[mirrors.size()];
    if (capacity < region.size() + alignment) block = allocate(device, capacity = region.size() + alignment);
    auto* start = static_cast<std::byte*>(block.get());
    mirrors.push_back(start +
                      (reinterpret_cast<uintptr_t>(region.data()) - reinterpret_cast<uintptr_t>(start)) %
                          alignment);
    copy_bytes(mirrors.back(), device, region.data(), Device::cpu, region.size());
    for (std::vector<Tensor>* tensors : {&inputs, &outputs}) {
      for (Tensor& tensor : *tensors) {
        const auto offset =
            reinterpret_cast<uintptr_t>(tensor.data) - reinterpret_cast<uintptr_t>(region.data());
        if (tensor.device != Device::cpu || offset > region.size()) continue;
        tensor.data = mirrors.back() + offset;
        tensor.device = device;
      }
    }
  }
  callable({call.op, call.attributes, call.order, inputs, outputs});
  for (size_t i = 0; i < mirrors.size(); ++i) {
    copy_bytes(staging.regions[i].data(), Device::cpu, mirrors[i], device, staging.regions[i].size());
  }
}

class LocalRunner final : public Runner {
 public:
  LocalRunner(Callable callable, Device device) : callable_(std::move(callable)), device_(device) {}

  void run(const Call& call, const Staging& staging) override {
    const Callable blamed = [&](const Call& staged) {
      try {
        callable_(staged);
        synchronize(device_);
      } catch (const std::exception& error) {
        throw Mishap(Symptom::error, error.what());
      }
    };
    if (staging.gap > 0) {
      call_stretched(blamed, device_, call, staging.gap);
    } else if (device_ == Device::cpu) {
      blamed(call);
    } else {
      call_on_device(blamed, device_, call, staging, mirrors_);
    }
  }

 private:
  Callable callable_;
  Device device_;
  std::vector<std::pair<size_t, std::shared_ptr<void>>> mirrors_;
};

}  // namespace

std::span<std::byte> Arena::slot(size_t index, size_t bytes) {
  constexpr size_t file_bytes_per_slot = size_t{1} << 36;
  if (index >= slots_.size()) slots_.resize(index + 1);
  if (slots_[index].bytes().size() < bytes) {
    bytes = whole_pages(bytes);
    slots_[index] = {};
    slots_[index] = Mapping(bytes, guard_bytes);
    if (file_.get() >= 0) {
      extend(file_, index * file_bytes_per_slot + bytes);
      slots_[index].share(0, bytes, file_.get(), index * file_bytes_per_slot);
    }
  }
  return slots_[index].bytes();
}

std::optional<Arena::Place> Arena::place_of(const void* address) const {
  for (size_t index = 0; index < slots_.size(); ++index) {
    const std::span<std::byte> slot = slots_[index].bytes();
    const uintptr_t offset = reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(slot.data());
    if (!slot.empty() && offset + guard_bytes < slot.size() + 2 * guard_bytes)
      return Place{index, static_cast<ptrdiff_t>(offset)};
  }
  return std::nullopt;
}

std::unique_ptr<Runner> local_runner(Callable callable, Device device, bool guarded) {
  auto runner = std::make_unique<LocalRunner>(std::move(callable), device);
  runner->guarded = guarded;
  return runner;
}

Subject local_subject(std::string name, Device device, int highest_order, std::function<Callable()> make) {
  return {.name = std::move(name),
          .device = device,
          .highest_order = highest_order,
          .make = make,
          .open = [device, make] {
            require_device(device);
            return local_runner(make(), device, false);
          }};
}

}  // namespace prim
