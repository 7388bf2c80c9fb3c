#include "prim/kernels/device.h"

#include <chrono>
#include <cstring>
#include <fstream>

#include "prim/ir/error.h"
#include "prim/ir/text.h"
#include "prim/kernels/cuda/runtime.h"

namespace prim {
namespace {

// True for a GPU that is there to be used, and false for the CPU.
bool on_gpu(Device device) {
  require_device(device);
  return device == Device::cuda;
}

std::string processor_name() {
  std::ifstream description("/proc/cpuinfo");
  for (std::string line; std::getline(description, line);) {
    if (line.starts_with("model name")) return std::string(trim(line.substr(line.find(':') + 1)));
  }
  return "CPU";
}

}  // namespace

void require_device(Device device) {
  if (device == Device::cpu) return;
  if constexpr (cuda::is_built) {
    cuda::require_device();
  } else {
    fail(
        "device 'cuda' is not available: this build has no CUDA kernels; use 'cpu', or build with "
        "PRIM_CUDA=ON");
  }
}

std::string device_name(Device device) {
  if (on_gpu(device)) {
    if constexpr (cuda::is_built) return cuda::device_name();
  }
  return processor_name();
}

std::shared_ptr<void> allocate(Device device, size_t bytes) {
  if (on_gpu(device)) {
    if constexpr (cuda::is_built) return cuda::allocate(bytes);
  }
  return allocate_host(bytes);
}

void copy_bytes(void* to, Device to_device, const void* from, Device from_device, size_t bytes) {
  if (on_gpu(to_device) || on_gpu(from_device)) {
    if constexpr (cuda::is_built) cuda::copy_bytes(to, from, bytes);
  } else if (bytes > 0) {
    std::memcpy(to, from, bytes);
  }
}

void synchronize(Device device) {
  if (on_gpu(device)) {
    if constexpr (cuda::is_built) cuda::synchronize();
  }
}

double seconds_taken(Device device, const std::function<void()>& launch) {
  if (on_gpu(device)) {
    if constexpr (cuda::is_built) return cuda::seconds_taken(launch);
  }
  const auto start = std::chrono::steady_clock::now();
  launch();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace prim
