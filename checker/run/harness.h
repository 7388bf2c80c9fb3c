// Lays a case out as a trial says, calls the subject, and sees what else the call touched.
#pragma once

#include <cstring>

#include "prim/checker/cases/case.h"
#include "prim/checker/run/runner.h"

namespace prim {

struct Trouble {
  Symptom symptom;
  std::string detail;
};

struct Delivery {
  std::vector<Tensor>
      outputs;  // contiguous, valid until the runner's next call; none if the call did not return
  std::vector<Trouble> troubles;
  std::string note;  // why the call was not made, if it was not
};

bool takes(const Subject& subject, const Problem& problem, const Trial& trial);

Delivery deliver(Runner& runner, const Problem& problem, const Case& made, const Trial& trial);

// Whether an output element still holds what it was handed over with.
bool is_junk(const Tensor& output, int64_t index, const Trial& trial);

// What is unusual about the trial's layout, such as "x transposed". Empty if nothing is.
std::string layout_of(const Problem& problem, const Trial& trial);

}  // namespace prim
