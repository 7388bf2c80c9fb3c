// Chooses the jobs for one pass of one op.
#pragma once

#include "prim/checker/cases/case.h"

namespace prim {

// Each job's seed depends on the effort's, on the pass and on its place in the list, and on nothing else.
std::vector<Job> jobs_for(const Catalogue& catalogue, const Op& op, const Attributes& attributes, DType dtype,
                          int order, const Assumptions& assumptions, const Effort& effort);

}  // namespace prim
