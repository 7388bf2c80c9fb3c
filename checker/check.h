// The checker.
#pragma once

#include <span>

#include "prim/checker/options.h"
#include "prim/checker/report.h"
#include "prim/checker/subject.h"
#include "prim/ir/catalogue.h"

namespace prim {

// Verifies each op's rule and VJP, and then judges the subjects, all on one device, by them. A subject is not
// judged by a rule or a VJP that failed. Throws Error if the request cannot be carried out.
Report check(const Catalogue& catalogue, std::span<const Subject> subjects, const CheckOptions& options);

}  // namespace prim
