// Times several pieces of work in turns, so that a change in the machine's speed touches them all alike.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "prim/ir/tensor.h"

namespace prim {

// The seconds that one call took, by round.
using Samples = std::map<int, double>;

// Slow calls sit some rounds out. Rethrows what a call throws.
std::vector<Samples> time_in_rounds(Device device, std::span<const std::function<void()>> calls, int rounds);

size_t largest_cache_bytes();

}  // namespace prim
