// Reads a likely cause from the pattern of a fault, and the assumption that would excuse it.
#pragma once

#include "prim/checker/judge/experiment.h"

namespace prim {

// The evidence for one symptom, and what was found out about it.
struct Diagnosis {
  const Problem& problem;
  const Evidence& evidence;
  Probes ran;
  // Null if the subject may be called at the given shapes only, or had best not be again.
  Experiment* experiment;

  bool failed(Probe probe) const { return among(evidence.probes, probe); }
  bool needs_unit_cotangent() const {
    return failed(Probe::ordinary) && among(ran, Probe::unit_cotangent) && !failed(Probe::unit_cotangent);
  }
};

inline constexpr const char* cotangent_cause =
    "the cotangent is ignored or misapplied: all is right when it is 1";

// Fills in the finding's cause and assumption, where the pattern shows them.
void explain(Finding& finding, const Diagnosis& diagnosis);

// The parts of explain() for wrong values that the call is not to blame for.
void explain_values(Finding& finding, const Diagnosis& diagnosis);
void explain_rows(Finding& finding, const Diagnosis& diagnosis);

// For a fault on ordinary inputs: what the size of the error suggests.
std::string formula_cause(const Finding& finding, const Diagnosis& diagnosis);

// The assumption that keeps a one-input op from the failing ranges; none if they hold ordinary inputs.
std::string range_that_excuses(const Finding& finding, const Problem& problem);

}  // namespace prim
