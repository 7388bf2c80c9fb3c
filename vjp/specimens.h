// Small graphs that stand for an op: enough to tell what a target needs for it.
#pragma once

#include "prim/composite_rules/dry_run.h"

namespace prim {

// One pass of the op. A general op gives a graph for each example; another, one for each value of an
// attribute that the checker tries, at symbolic sizes. None if the op has no such pass.
std::vector<Graph> specimens_of(const Catalogue& catalogue, const Op& op, DType dtype, int order);

// The ops and their first gradients, in each of the dtypes.
std::vector<Specimen> specimens_of(const Catalogue& catalogue, std::span<const Op* const> ops,
                                   std::span<const DType> dtypes);

}  // namespace prim
