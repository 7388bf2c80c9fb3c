// The record of how arrays were computed. It is a graph that the arrays own, so it goes when they do.
#pragma once

#include <atomic>

#include "prim/backends/eager/array.h"
#include "prim/backends/eager/program.h"

namespace prim::eager {

// Shared by all views of some memory.
struct Writes {
  std::atomic<uint64_t> version = 0;
  std::atomic<const Op*> latest = nullptr;
};

struct Step;

// One result of a step. Without a step, a constant.
struct Source {
  std::shared_ptr<Step> step;
  size_t result = 0;
};

struct State {
  Tensor tensor;
  std::shared_ptr<Writes> writes;
  Source source;
};

// An input as it was when a step read it.
struct Saved {
  Tensor tensor;
  std::shared_ptr<Writes> writes;
  uint64_t version = 0;
};

// A call or, without a program, a leaf.
struct Step {
  Step();
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  ~Step();

  uint64_t serial;  // above those of its sources
  std::shared_ptr<const Program> program;
  std::vector<Source> sources;  // by input
  std::vector<Saved> saved;     // by input; blank where no gradient reads it

  std::mutex mutex;  // for a leaf's gradient
  Array gradient;
};

bool is_recording();

using Inputs = std::span<const Array* const>;

// Runs the program, and records the step if an input needs a gradient. `tensors` are those of the inputs.
Arrays run_recorded(const std::shared_ptr<const Program>& program, Inputs inputs,
                    std::span<const Tensor> tensors);

// The same, with the result written over the first input.
void overwrite_recorded(const Op& op, const std::shared_ptr<const Program>& program, Inputs inputs,
                        std::span<const Tensor> tensors);

}  // namespace prim::eager
