// Enters one subject's conduct on one job in its tally.
#pragma once

#include "prim/checker/judge/tally.h"
#include "prim/checker/run/harness.h"

namespace prim {

// A subject as one thread sees it during one job.
struct Party {
  const Subject& subject;
  Runner& runner;
  Tally tally;
};

// An output element as it came back.
struct Observation {
  size_t output;
  int64_t index;  // in the assessment
  int64_t in_call;
  double got;
  bool junk;
};

class Recorder {
 public:
  Recorder(const Job& job, Party& party) : party(party), job_(job) {
    party.tally.probes.set(static_cast<size_t>(job.probe));
  }

  // Runs the trial, and records any trouble. After a few crashes, or one hang, it runs no more.
  std::vector<Tensor> run(const Case& made, const Trial& trial);

  // Rules on an element, in MPFR if asked to or if doubles leave a doubt.
  Ruling rule(Assessment& assessment, const Observation& seen, bool precisely = false);
  // Enters the ruling: its symptom, its error, and how small an error it would have seen.
  void record(Assessment& assessment, const Observation& seen, const Ruling& ruling, const Trial& trial);
  void record(Symptom symptom, const Trial& trial, std::string detail);

  Party& party;

 private:
  // Null unless this would be the most ordinary instance so far.
  Witness* enter(Symptom symptom, const Trial& trial, double strangeness);

  const Job& job_;
  int mishaps_ = 0;
  int second_opinions_ = 0;
  bool doubles_suffice_ = true;
};

// Short rows are ill-conditioned by chance, so their errors in ULP are not reported.
inline constexpr int64_t fewest_for_ulps = 48;

// The input that an elementwise problem's ranges and profile are about.
inline size_t leading_input(const Problem& problem) { return is_float(problem.inputs[0].dtype) ? 0 : 1; }

// The axis that `--assume multiple` is about. The shape's rank is at least 1.
inline size_t long_axis(const Problem& problem, const Extents& shape) {
  return problem.form == Form::rowwise ? row_axis(problem.op, problem.attributes, shape.size())
                                       : shape.size() - 1;
}

// A row's length, or the element count of an op that has no rows.
inline int64_t length_of(const Problem& problem, const Extents& shape) {
  return problem.form == Form::rowwise ? shape[long_axis(problem, shape)] : element_count(shape);
}

// Where there are several parties, the last is the one from which the others' distance is measured.
void examine_case(const Job& job, const Case& made, std::span<Party> parties);
void examine_sweep(const Job& job, std::span<Party> parties);

}  // namespace prim
