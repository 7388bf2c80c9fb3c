// Which instruction set the CPU kernels use, and how many threads.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace prim {

enum class Isa : uint8_t { portable, avx2, avx512 };

std::string_view name_of(Isa isa);

// Those that this build and this processor both have, the best last.
std::vector<Isa> supported_isas();

// The best supported one, unless the environment variable PRIM_ISA or use_isa names another.
Isa active_isa();
void use_isa(Isa isa);

int thread_count();
void use_threads(int count);

}  // namespace prim
