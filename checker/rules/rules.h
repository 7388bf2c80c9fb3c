// The rule is the specification, so it is held to account before any subject is judged by it.
#pragma once

#include "prim/checker/cases/case.h"
#include "prim/checker/report.h"

namespace prim {

// Each of these adds its count and its findings to `result`. The problems are in f64.

// Against values that mpmath computed, for the ops and attributes that the table has.
void check_known_values(Result& result, const Problem& forward);

// Against finite differences, in MPFR, of the order below.
void check_gradient(Result& result, const Problem& below, const Problem& problem, const Example& example,
                    Random random);

// Whether an elementwise formula's radius stays within the declared multiple of the op's conditioning. The
// problem is in f32.
void check_stability(Result& result, const Problem& problem, Random random);

}  // namespace prim
