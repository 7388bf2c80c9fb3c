// Turns a tally into a few findings: one for each fault, confirmed in MPFR and shrunk.
#pragma once

#include "prim/checker/judge/recorder.h"

namespace prim {

// Further calls to the subject, to learn what a fault depends on.
class Experiment {
 public:
  Experiment(const Subject& subject, Runner& runner, Symptom symptom, const Witness& witness);

  // The evidence of the same symptom at another shape and position, if it shows there.
  std::optional<Evidence> at(const Extents& shape, std::optional<Position> position = {});

 private:
  const Subject& subject_;
  Runner& runner_;
  Symptom symptom_;
  Witness witness_;
  std::optional<Case> elementwise_;
};

// The evidence for one symptom, and what was found out about it.
struct Diagnosis {
  const Problem& problem;
  const Evidence& evidence;
  Probes ran;
  Experiment*
      experiment;  // null if the subject may be called at the given shapes only, or had best not be again
};

// Fills in the finding's likely cause, and the assumption that would excuse it, where the pattern shows one.
void explain(Finding& finding, const Diagnosis& diagnosis);

// Fills in all of `result` but its identity and verdict.
void conclude(Result& result, Tally tally, const Subject& subject, Runner& runner, bool may_reshape);

}  // namespace prim
