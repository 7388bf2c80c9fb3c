// The CUDA side of device.h. Only a build with the toolkit defines it.
#pragma once

#include <functional>
#include <memory>
#include <string>

namespace prim::cuda {

#ifdef PRIM_HAS_CUDA
inline constexpr bool is_built = true;
#else
inline constexpr bool is_built = false;
#endif

void require_device();
std::string device_name();
std::shared_ptr<void> allocate(size_t bytes);
void copy_bytes(void* to, const void* from, size_t bytes);
void synchronize();
double seconds_taken(const std::function<void()>& launch);

}  // namespace prim::cuda
