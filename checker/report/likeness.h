// When things in different reports count as the same.
#pragma once

#include <algorithm>
#include <cmath>
#include <string_view>

#include "prim/checker/judge/tally.h"

namespace prim {

// The project's own subjects go by name. A user's kernel is the same kernel wherever its file now lies.
inline bool same_subject(std::string_view a, std::string_view b) {
  const auto is_own = [](std::string_view name) {
    return name == "fused" || name == "decomposed" || name == "compiled" || name == "rule" || name == "vjp";
  };
  return a == b || (!is_own(a) && !is_own(b));
}

// A fault that depends on an element's place has ranges too, but they only tell which values happened to lie
// there.
inline bool has_telling_ranges(const Finding& finding) {
  return !finding.ranges.empty() && (!finding.sample || finding.sample->index.empty());
}

inline std::optional<Probe> find_probe(std::string_view name) {
  for (int i = 0; i <= static_cast<int>(Probe::past_32_bits); ++i) {
    if (name_of(static_cast<Probe>(i)) == name) return static_cast<Probe>(i);
  }
  return std::nullopt;
}

// The checker's bin for `x`, which is not NaN, counted from 0 over only those bins that the dtype has. This
// is a signed logarithmic scale that gives most room to magnitudes near 1.
inline int step_of(double x, DType dtype) {
  const FloatFormat& format = format_of(is_float(dtype) ? dtype : DType::f64);
  if (x == 0) return 0;
  const int step = bin_of(std::clamp(std::abs(x), format.smallest_subnormal, format.largest)) -
                   bin_of(format.smallest_subnormal) + 1;
  return x < 0 ? -step : step;
}

}  // namespace prim
