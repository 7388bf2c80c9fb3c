// All the checks of one op's own definition.
#pragma once

#include "prim/checker/report.h"
#include "prim/ir/catalogue.h"

namespace prim {

// Order 0 is about the rule, and each higher order about the VJP.
Result verify_rule(const Catalogue& catalogue, const Op& op, const Attributes& attributes, int order,
                   uint64_t seed);

// Whether the op has a float input and a float result.
bool is_differentiable(const Op& op);

}  // namespace prim
