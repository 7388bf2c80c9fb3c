// The rows on which reductions go wrong.
#pragma once

#include "prim/checker/cases/case.h"

namespace prim {

struct RowKind {
  Probe probe;
  int64_t varieties;  // a case needs this many rows to show them all
  // Rewrites a row that holds standard normal values as one of the varieties.
  std::function<void(std::span<double> row, int64_t variety, Random& random)> shape;
  bool extreme = false;
};

std::vector<RowKind> hard_rows(const Problem& problem);

// Gives each row of standard normal values the next of the kind's varieties. A row is `length` elements,
// `stride` apart.
void shape_rows(std::span<double> values, int64_t stride, int64_t length, const RowKind& kind,
                int64_t first_variety, Random& random);

}  // namespace prim
