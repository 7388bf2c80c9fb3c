// Chooses the jobs for one pass of one op.
#pragma once

#include "prim/checker/cases/case.h"
#include "prim/checker/trace/cases.h"

namespace prim {

// Each job's seed depends on the effort's, on the pass and on its place in the list, and on nothing else.
// `traced` is null unless the op is a traced one of general form.
std::vector<Job> jobs_for(const Catalogue& catalogue, const Op& op, const Attributes& attributes, DType dtype,
                          int order, const Assumptions& assumptions, const Effort& effort,
                          const TracedCases* traced);

}  // namespace prim
