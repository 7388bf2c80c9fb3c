// All the checks of one op's own definition.
#pragma once

#include "prim/checker/report.h"
#include "prim/vjp/derivatives.h"

namespace prim {

// Order 0 is about the rule, and each higher order about the VJP. Results for the built-in
// ops, unless one was edited, are kept for the life of the process. Unless it is `thorough`, a general op's
// higher orders are verified on one example.
Result verify_rule(const Catalogue& catalogue, const Op& op, const Attributes& attributes, int order,
                   uint64_t seed, bool thorough = true);

// How many of the orders up to `highest` verify_rule has something to say about.
int orders_to_verify(const Op& op, int highest);

// Whether the op has a float input and a float result.
bool is_differentiable(const Op& op, const Catalogue& catalogue = builtin_catalogue());

}  // namespace prim
