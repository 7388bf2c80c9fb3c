// The cases of a traced op that is not elementwise, and the check of its reference.
#pragma once

#include "prim/checker/cases/case.h"
#include "prim/checker/report.h"

namespace prim {

// The reference has no room for the op.
struct TooLarge : Error {
  using Error::Error;
};

// Makes what the passes of one op share once.
class TracedCases {
 public:
  TracedCases(const Catalogue& catalogue, const Op& op, const Assumptions& assumptions, const Effort& effort,
              Random random);

  std::vector<Job> jobs(int order) const;

 private:
  struct Shared;
  std::shared_ptr<const Shared> shared_;
};

// Runs the reference itself in f32 on the hard cases among the forward pass's jobs, and warns if it strays
// much further than rounding its inputs would take it.
Result check_traced_stability(std::vector<Job> forward, Random random);

}  // namespace prim
