#include "prim/backends/eager/tape.h"

#include <algorithm>

namespace prim {
namespace {

thread_local bool recording = true;

}  // namespace

NoGradients::NoGradients() : recorded_(std::exchange(recording, false)) {}
NoGradients::~NoGradients() { recording = recorded_; }

namespace eager {
namespace {

Tensor copy_of(const Tensor& tensor) {
  Tensor copy = empty(tensor.dtype, tensor.sizes, tensor.device);
  copy_elements(tensor, copy);
  return copy;
}

// Null if no gradient will pass through the call. What lies in memory that is about to be `written` is saved
// as a copy.
std::shared_ptr<Step> step_for(const std::shared_ptr<const Program>& program, Inputs inputs,
                               const Writes* written) {
  if (std::ranges::none_of(inputs, &Array::needs_gradient) || !recording) return nullptr;
  std::vector<bool> wanted, given;
  for (const Array* input : inputs) wanted.push_back(input->needs_gradient());
  for (const Program::Type& result : program->results()) given.push_back(is_float(result.dtype));
  if (std::ranges::count(given, true) == 0) return nullptr;

  auto step = std::make_shared<Step>();
  step->program = program;
  for (const Array* input : inputs) step->sources.push_back(input->state().source);
  step->saved.resize(inputs.size());
  for (const size_t place : program->pullback(wanted, given).reads) {
    const State& input = inputs[place]->state();
    step->saved[place] = input.writes.get() == written
                             ? Saved{copy_of(input.tensor), std::make_shared<Writes>()}
                             : Saved{input.tensor, input.writes, input.writes->version};
  }
  return step;
}

}  // namespace

Step::Step() {
  static std::atomic<uint64_t> made = 0;
  serial = made++;
}

// By a loop, since a long chain of steps would overflow the stack.
Step::~Step() {
  std::vector<Source> orphans = std::move(sources);
  while (!orphans.empty()) {
    const std::shared_ptr<Step> step = std::move(orphans.back().step);
    orphans.pop_back();
    if (step.use_count() == 1) std::ranges::move(step->sources, std::back_inserter(orphans));
  }
}

bool is_recording() { return recording; }

Arrays run_recorded(const std::shared_ptr<const Program>& program, Inputs inputs,
                    std::span<const Tensor> tensors) {
  const std::shared_ptr<Step> step = step_for(program, inputs, nullptr);
  Arrays results;
  for (const auto& [dtype, sizes] : program->results()) {
    results.emplace_back(empty(dtype, sizes, program->device()));
    if (step && is_float(dtype)) results.back().state().source = {step, results.size() - 1};
  }
  if (results.size() == 1) {
    program->run(tensors, {&results[0].tensor(), 1});
    return results;
  }
  std::vector<Tensor> outputs;
  for (const Array& result : results) outputs.push_back(result.tensor());
  program->run(tensors, outputs);
  return results;
}

void overwrite_recorded(const Op& op, const std::shared_ptr<const Program>& program, Inputs inputs,
                        std::span<const Tensor> tensors) {
  State& target = inputs[0]->state();
  if (target.source.step && !target.source.step->program && recording) {
    fail("{0}_: {1} is a leaf that needs a gradient; use {0}, or write under NoGradients", op.name,
         op.inputs[0].name);
  }
  program->require_overwritable(tensors);
  std::shared_ptr<Step> step = step_for(program, inputs, target.writes.get());
  program->run_into(tensors, tensors.first(1));
  target.writes->latest.store(&op, std::memory_order_relaxed);
  ++target.writes->version;
  if (step) target.source = {std::move(step)};
}

}  // namespace eager
}  // namespace prim
