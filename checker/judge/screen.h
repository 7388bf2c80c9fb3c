// The sweeps' inner loop: passes the elements that are within a few ULP, so that only the rest need a bound.
#pragma once

#include <cstdint>

#include "prim/backends/per_isa.h"

namespace prim {

struct ScreenLimits {
  double unit_roundoff;
  double smallest_normal;
  double overflow;  // the least magnitude that rounds to infinity
  double ulps;      // no allowance is ever below this
  bool signed_zeros;
};

struct Screened {
  double worst_ulps;  // of those that passed
  bool any_suspect;
};

struct ScreenLoops {
  // The exact result is exact + residue. Errors are measured in ULP of that or of |scale|, whichever is
  // larger, and written to `ulps`; a suspect's is negative. Never passes an element that a full ruling would
  // not.
  Screened (*screen)(const double* got, const double* exact, const double* residue, const double* scale,
                     const ScreenLimits& limits, double* ulps, int64_t count);
};

PRIM_DECLARE_PER_ISA(ScreenLoops, screen_loops)

}  // namespace prim
