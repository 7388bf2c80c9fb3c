// Picks among the copies of a table of loops that prim_isa_sources compiled.
#pragma once

#include "prim/kernels/cpu/machine.h"

#ifdef __x86_64__
#define PRIM_X86_COPY(isa, name) isa::name
#else
#define PRIM_X86_COPY(isa, name) portable::name
#endif

// Declares `const Type name` in each instruction set's namespace, and active_name(), which gives the one in
// use.
#define PRIM_DECLARE_PER_ISA(Type, name)                    \
  namespace portable {                                      \
  extern const Type name;                                   \
  }                                                         \
  namespace avx2 {                                          \
  extern const Type name;                                   \
  }                                                         \
  namespace avx512 {                                        \
  extern const Type name;                                   \
  }                                                         \
  inline const Type& active_##name() {                      \
    switch (active_isa()) {                                 \
      case Isa::avx512: return PRIM_X86_COPY(avx512, name); \
      case Isa::avx2: return PRIM_X86_COPY(avx2, name);     \
      default: return portable::name;                       \
    }                                                       \
  }
