#include "prim/kernels/cpu/machine.h"

#include <omp.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <string>

#include "prim/ir/error.h"
#include "prim/ir/text.h"

namespace prim {
namespace {

constexpr std::array<std::string_view, 3> isa_names{"portable", "avx2", "avx512"};

Isa require_supported(Isa isa) {
  const Isa best = supported_isas().back();
  if (isa > best) {
    fail("instruction set {} is not available on this processor; the best is {}", name_of(isa),
         name_of(best));
  }
  return isa;
}

Isa initial_isa() {
  const char* name = std::getenv("PRIM_ISA");
  if (name == nullptr || *name == '\0') return supported_isas().back();
  const auto found = std::ranges::find(isa_names, lowercase(trim(name)));
  if (found == isa_names.end())
    throw unknown_name("PRIM_ISA value", name, {isa_names.begin(), isa_names.end()});
  return require_supported(static_cast<Isa>(found - isa_names.begin()));
}

std::atomic<Isa>& chosen_isa() {
  static std::atomic<Isa> isa = initial_isa();
  return isa;
}

std::atomic<int>& chosen_threads() {
  static std::atomic<int> count = omp_get_max_threads();
  return count;
}

}  // namespace

std::string_view name_of(Isa isa) { return isa_names[static_cast<size_t>(isa)]; }

std::vector<Isa> supported_isas() {
  std::vector<Isa> isas{Isa::portable};
#ifdef PRIM_HAS_X86
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("ssse3")) fail("the CPU kernels need a processor with SSSE3");
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2")) {
    isas.push_back(Isa::avx2);
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
      isas.push_back(Isa::avx512);
    }
  }
#endif
  return isas;
}

Isa active_isa() { return chosen_isa().load(std::memory_order_relaxed); }

void use_isa(Isa isa) { chosen_isa() = require_supported(isa); }

int thread_count() { return chosen_threads().load(std::memory_order_relaxed); }

void use_threads(int count) {
  if (count < 1) fail("the number of threads must be at least 1, not {}", count);
  chosen_threads() = count;
}

}  // namespace prim
