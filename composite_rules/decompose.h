// Rewrites a graph into what a target takes.
#pragma once

#include "prim/ir/backend.h"
#include "prim/ir/catalogue.h"

namespace prim {

// What becomes of an op that cannot be lowered. dry_run.h says beforehand which those are.
enum class Conversion : uint8_t {
  full,     // it is refused, with the chain of rules that leads to the trouble
  partial,  // it stays as it is
};

// Replaces each op that the target does not take by its rule, again and again, in regions too. Each replaced
// node of `graph` is remembered as an origin, so differentiating the result still uses its own derivative.
Graph decompose(const Catalogue& catalogue, const Graph& graph, const Target& target = {},
                Conversion conversion = Conversion::full);

// Whether the target runs this use of the op as it is.
bool takes(const Target& target, const Op& op, std::span<const TensorType> operands,
           const Attributes& attributes);

// Applies the op's rule once. This is where f16 and bf16 are widened to f32, and the results rounded back.
Values apply_rule(const Op& op, const Values& operands, const Attributes& attributes);

}  // namespace prim
