// The choice among the instruction sets' loops.
#pragma once

#include "prim/kernels/cpu/loops.h"
#include "prim/kernels/cpu/machine.h"

// Makes one of the calls that loops.h declares, in the namespace of the active instruction set.
#ifdef PRIM_HAS_X86
#define PRIM_ON_ACTIVE_ISA(...)                           \
  (active_isa() == Isa::avx512 ? cpu::avx512::__VA_ARGS__ \
   : active_isa() == Isa::avx2 ? cpu::avx2::__VA_ARGS__   \
                               : cpu::portable::__VA_ARGS__)
#else
#define PRIM_ON_ACTIVE_ISA(...) cpu::portable::__VA_ARGS__
#endif
