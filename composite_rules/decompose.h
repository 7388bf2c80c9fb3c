// Rewrites composites into what a target takes.
#pragma once

#include "prim/ir/backend.h"
#include "prim/ir/catalogue.h"

namespace prim {

// Replaces each composite that the target does not keep by its rule, again and again, in regions too. Each
// replaced node of `graph` is remembered as an origin, so differentiating the result still uses its VJP.
Graph decompose(const Catalogue& catalogue, const Graph& graph, const Target& target = {});

// Applies the op's rule once. This is where f16 and bf16 are widened to f32, and the results rounded back.
Values apply_rule(const Op& op, const Values& operands, const Attributes& attributes);

}  // namespace prim
