// Memory and time on the devices that kernels run on.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "prim/ir/tensor.h"

namespace prim {

// Refuses, with the reason, a device that this build or this machine lacks.
void require_device(Device device);

// The processor's or the card's name.
std::string device_name(Device device);

// Aligned to at least 64 bytes.
std::shared_ptr<void> allocate(Device device, size_t bytes);

// Copies between any two devices, and waits for the copy.
void copy_bytes(void* to, Device to_device, const void* from, Device from_device, size_t bytes);

// Waits for the device's work, and throws the error of any that failed.
void synchronize(Device device);

// How long the work that `launch` starts takes: between two events on a GPU, by the clock on a CPU.
double seconds_taken(Device device, const std::function<void()>& launch);

}  // namespace prim
