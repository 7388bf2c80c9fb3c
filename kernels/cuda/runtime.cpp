#include "prim/kernels/cuda/runtime.h"

#include <map>
#include <mutex>

#include "prim/ir/error.h"
#include "prim/kernels/cuda/stream.h"

namespace prim::cuda {
namespace {

int current_device() {
  int device = 0;
  check(cudaGetDevice(&device), "finding the current device");
  return device;
}

// Empty if there is a device that the kernels run on.
std::string reason_for_no_device() {
  int driver = 0, count = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) return "no NVIDIA driver is installed";
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess)
    return cudaGetErrorString(status);
  if (count == 0) return "the driver finds no GPU";
  int major = 0;
  check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, current_device()),
        "describing the device");
  return major >= 8 ? "" : "the GPU's compute capability is below 8.0";
}

// Our own, since the default pool gives its memory back at every synchronisation and belongs to the caller.
cudaMemPool_t workspace_pool() {
  static std::mutex mutex;
  static std::map<int, cudaMemPool_t> pools;
  const int device = current_device();
  const std::lock_guard lock(mutex);
  if (!pools.contains(device)) {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = device;
    cudaMemPool_t pool = nullptr;
    uint64_t bytes_kept = uint64_t{256} << 20;
    check(cudaMemPoolCreate(&pool, &properties), "creating a memory pool");
    check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &bytes_kept),
          "sizing a memory pool");
    pools[device] = pool;
  }
  return pools[device];
}

// A destructor cannot throw. A failure that outlasts it is reported by the next call that is checked.
void release(cudaError_t status) {
  if (status != cudaSuccess) cudaGetLastError();
}

auto make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event), "creating an event");
  const auto destroy = [](cudaEvent_t own) { release(cudaEventDestroy(own)); };
  return std::unique_ptr<CUevent_st, decltype(destroy)>(event);
}

}  // namespace

void check(cudaError_t status, const char* doing) {
  if (status != cudaSuccess) fail("CUDA failed while {}: {}", doing, cudaGetErrorString(status));
}

void require_device() {
  static const std::string reason = reason_for_no_device();
  if (!reason.empty()) fail("device 'cuda' is not available: {}; use 'cpu'", reason);
}

std::string device_name() {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, current_device()), "describing the device");
  return properties.name;
}

std::shared_ptr<void> allocate(size_t bytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, std::max<size_t>(bytes, 1)), "allocating memory");
  return {memory, [](void* own) { release(cudaFree(own)); }};
}

void copy_bytes(void* to, const void* from, size_t bytes) {
  if (bytes == 0) return;
  check(cudaMemcpy(to, from, bytes, cudaMemcpyDefault), "copying memory");
  check(cudaStreamSynchronize(nullptr), "copying memory");  // a copy to the device may return early
}

void synchronize() { check(cudaDeviceSynchronize(), "running kernels"); }

double seconds_taken(const std::function<void()>& launch) {
  const auto start = make_event(), stop = make_event();
  check(cudaEventRecord(start.get(), nullptr), "recording an event");
  launch();
  check(cudaEventRecord(stop.get(), nullptr), "recording an event");
  check(cudaEventSynchronize(stop.get()), "running kernels");
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start.get(), stop.get()), "reading the time between events");
  return milliseconds * 1e-3;
}

Stream::Stream(void* stream) : stream_(static_cast<cudaStream_t>(stream)) { require_device(); }

Stream::~Stream() {
  for (void* memory : workspaces_) release(cudaFreeAsync(memory, stream_));
}

void* Stream::workspace(size_t bytes) {
  void* memory = nullptr;
  check(cudaMallocFromPoolAsync(&memory, bytes, workspace_pool(), stream_), "allocating a workspace");
  workspaces_.push_back(memory);
  return memory;
}

void Stream::transfer(void* to, const void* from, size_t bytes) {
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_), "copying memory");
  check(cudaStreamSynchronize(stream_), "running kernels");
}

void Stream::finish() {
  while (!workspaces_.empty()) {
    void* memory = workspaces_.back();
    workspaces_.pop_back();
    check(cudaFreeAsync(memory, stream_), "freeing a workspace");
  }
}

}  // namespace prim::cuda
