#include "prim/backends/compiler/cuda/driver.h"

#include "prim/ir/error.h"

#ifndef PRIM_NVRTC_LIBRARY

namespace prim::compiler {

std::string nvrtc_obstacle() { return "this build has no CUDA"; }
std::string cuda_obstacle() { return nvrtc_obstacle(); }
std::string compile_cuda(const std::string& /*source*/, int /*capability*/) { fail("{}", nvrtc_obstacle()); }
CudaFunction load_cuda(const std::string& /*source*/) { fail("{}", nvrtc_obstacle()); }

}  // namespace prim::compiler

#else

#include <cuda.h>
#include <nvrtc.h>

#include "prim/backends/compiler/kernel_cache.h"
#include "prim/backends/compiler/shared_library.h"
#include "prim/kernels/device.h"

#define NVRTC(name) PRIM_FROM(nvrtc(), nvrtc##name)
#define DRIVER(name) PRIM_FROM(driver(), cu##name)

namespace prim::compiler {
namespace {

const SharedLibrary& nvrtc() {
  static const SharedLibrary loaded(PRIM_NVRTC_LIBRARY);
  return loaded;
}

const SharedLibrary& driver() {
  static const SharedLibrary loaded("libcuda.so.1");
  return loaded;
}

void check(nvrtcResult status) {
  if (status != NVRTC_SUCCESS) fail("NVRTC failed: {}", NVRTC(GetErrorString)(status));
}

void check(CUresult status, const char* doing) {
  if (status == CUDA_SUCCESS) return;
  const char* reason = "an unknown error";
  DRIVER(GetErrorString)(status, &reason);
  fail("CUDA failed while {}: {}", doing, reason != nullptr ? reason : "an unknown error");
}

// The runtime gives a thread its context at the thread's first call.
void require_context() {
  CUcontext context = nullptr;
  if (DRIVER(CtxGetCurrent)(&context) != CUDA_SUCCESS || context == nullptr) synchronize(Device::cuda);
}

int current_capability() {
  require_context();
  CUdevice device = 0;
  int major = 0, minor = 0;
  check(DRIVER(CtxGetDevice)(&device), "finding the current device");
  check(DRIVER(DeviceGetAttribute)(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device),
        "describing the device");
  check(DRIVER(DeviceGetAttribute)(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device),
        "describing the device");
  return 10 * major + minor;
}

// A library, unlike a module, serves every context.
std::shared_ptr<const CUkern_st> loaded(const std::string& image) {
  CUlibrary library = nullptr;
  check(DRIVER(LibraryLoadData)(&library, image.data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
        "loading a kernel");
  const std::shared_ptr<CUlib_st> owner(library, DRIVER(LibraryUnload));
  CUkernel kernel = nullptr;
  check(DRIVER(LibraryGetKernel)(&kernel, library, "kernel"), "loading a kernel");
  return {owner, kernel};
}

}  // namespace

std::string nvrtc_obstacle() {
  const std::string failure = nvrtc().failure();
  return failure.empty() ? "" : "NVRTC cannot be loaded: " + failure;
}

std::string cuda_obstacle() {
  return driver().failure().empty() ? nvrtc_obstacle() : "no NVIDIA driver is installed";
}

std::string compile_cuda(const std::string& source, int capability) {
  nvrtcProgram program = nullptr;
  check(NVRTC(CreateProgram)(&program, source.c_str(), "fusion.cu", 0, nullptr, nullptr));
  const std::shared_ptr<_nvrtcProgram> owner(program, [](nvrtcProgram own) { NVRTC(DestroyProgram)(&own); });
  const std::string architecture = fmt::format("-arch=sm_{}", capability);
  const std::array options{architecture.c_str(), "-std=c++17", "-fmad=false"};
  size_t size = 0;
  if (NVRTC(CompileProgram)(program, options.size(), options.data()) != NVRTC_SUCCESS) {
    check(NVRTC(GetProgramLogSize)(program, &size));
    std::string log(size, '\0');
    check(NVRTC(GetProgramLog)(program, log.data()));
    fail("NVRTC could not compile a kernel for sm_{}: {}", capability, log.c_str());
  }
  check(NVRTC(GetCUBINSize)(program, &size));
  std::string image(size, '\0');
  check(NVRTC(GetCUBIN)(program, image.data()));
  return image;
}

CudaFunction load_cuda(const std::string& source) {
  // Never destroyed: the driver may have gone first.
  static auto& cache = *new KernelCache<CUkern_st>;
  const int capability = current_capability();
  return [kernel = cache.get(fmt::format("{}\n{}", capability, source), [&] {
    return loaded(compile_cuda(source, capability));
  })](const CudaLaunch& launch) {
    require_context();
    void* argument = const_cast<int64_t*>(launch.words.data());
    check(DRIVER(LaunchKernel)(reinterpret_cast<CUfunction>(const_cast<CUkernel>(kernel.get())),
                               launch.grid[0], launch.grid[1], 1, launch.block[0], launch.block[1], 1, 0,
                               nullptr, &argument, nullptr),
          "launching a kernel");
  };
}

}  // namespace prim::compiler

#endif
