// One op, or one of its derivatives, at a few points.
#pragma once

#include <optional>
#include <vector>

#include "prim/backends/executor.h"

namespace prim {

struct Evaluation {
  DType dtype = DType::f32;
  std::optional<Via> via = Via::fused;  // nothing for the exact value, rounded to f64
  int order = 0;
  Attributes attributes;
};

// A derivative's graph grows severalfold with each order, so orders above 6 are refused.
void require_evaluable_order(int order);

// The op must be elementwise with one input. Each point is first rounded to the dtype.
std::vector<double> evaluate(const Catalogue& catalogue, const Op& op, const Evaluation& how,
                             std::span<const double> points);

}  // namespace prim
