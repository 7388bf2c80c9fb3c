// Turns a tally into a few findings: one for each fault, confirmed in MPFR and shrunk.
#pragma once

#include "prim/checker/judge/recorder.h"

namespace prim {

// Fills in all of `result` but its identity and verdict.
void conclude(Result& result, Tally tally, const Subject& subject, Runner& runner, bool may_reshape);

}  // namespace prim
