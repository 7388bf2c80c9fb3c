// Further calls to the subject, to learn what a fault depends on.
#pragma once

#include "prim/checker/judge/recorder.h"

namespace prim {

class Experiment {
 public:
  Experiment(const Subject& subject, Runner& runner, Symptom symptom, const Witness& witness);

  // The evidence of the same symptom at another shape and position, if it shows there.
  std::optional<Evidence> at(const Extents& shape, std::optional<Position> position = {});

  // Lowers each size in turn: to the least of the first few that fails, or else by bisection.
  void shrink(Witness& witness);
  // Leaves out the other rows, if the witness's own row fails without them.
  void isolate_row(Witness& witness);

  // Whether the symptom shows when the plain calls of the witness's job are made again, just as they were.
  bool recurs();

 private:
  std::optional<Evidence> run(Case made, const Trial& trial);

  const Subject& subject_;
  Runner& runner_;
  Symptom symptom_;
  Witness witness_;
  std::vector<Tensor> elementwise_inputs_;
};

// Whether an elementwise witness blames the values at its element, as opposed to the call.
bool blames_values(const Witness& witness, Symptom symptom);

// The inputs of the witness's row alone. None if it has no row, or if rows do not lie along the last axis.
std::vector<Tensor> row_of(const Witness& witness);

}  // namespace prim
