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

// Cuts `count` elements, which repeat `period` others from element `phase` on, into stretches that do not
// wrap. Calls visit(first of the count, first of the period, length) for each.
template <class Visit>
void for_each_repeat(int64_t count, int64_t period, int64_t phase, Visit visit) {
  for (int64_t done = 0; done < count; phase = 0) {
    const int64_t length = std::min(count - done, period - phase);
    visit(done, phase, length);
    done += length;
  }
}

}  // namespace prim
