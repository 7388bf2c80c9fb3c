#include "prim/checker/judge/experiment.h"

#include <algorithm>

#include "prim/checker/row_places.h"

namespace prim {

bool blames_values(const Witness& witness, Symptom symptom) {
  return witness.job.problem->form == Form::elementwise && witness.element && witness.trial.plain &&
         symptom != Symptom::unwritten;
}

std::vector<Tensor> row_of(const Witness& witness) {
  const Problem& problem = *witness.job.problem;
  if (problem.form != Form::rowwise || !witness.element ||
      problem.outputs[witness.element->output].per_column)
    return {};
  std::vector<Tensor> inputs = witness.element->inputs;
  Extents shape = inputs[0].sizes;
  if (long_axis(problem, shape) + 1 != shape.size()) return {};
  const int64_t place = witness.element->index / (reduces_rows(problem) ? 1 : shape.back());
  std::fill(shape.begin(), shape.end() - 1, 1);
  const std::vector<Extents> sizes = problem.input_sizes(input_shapes(problem.op, problem.attributes, shape));
  for (size_t port = 0; port < inputs.size(); ++port) {
    if (problem.inputs[port].per_column) continue;
    const Tensor row = Tensor::view(inputs[port].address(place * element_count(sizes[port])),
                                    inputs[port].dtype, sizes[port]);
    inputs[port] = Tensor::of(row.dtype, row.sizes, row.values());
  }
  return inputs;
}

Experiment::Experiment(const Subject& subject, Runner& runner, Symptom symptom, const Witness& witness)
    : subject_(subject), runner_(runner), symptom_(symptom), witness_(witness) {
  const Problem& problem = *witness.job.problem;
  if (blames_values(witness, symptom)) {
    // Every element gets the values at fault.
    for (size_t port = 0; port < problem.inputs.size(); ++port) {
      const Tensor& batch = witness.element->inputs[port];
      const double value = load_element(batch.dtype, batch.address(witness.element->index));
      elementwise_inputs_.push_back(Tensor::of(problem.inputs[port].dtype, {1}, {&value, 1}));
    }
    witness_.trial.phase = 0;
  } else if (problem.form == Form::elementwise) {
    elementwise_inputs_ = witness.job.made(witness.job.shape).inputs;
  }
}

std::optional<Evidence> Experiment::at(const Extents& shape, std::optional<Position> position) {
  const bool elementwise = !elementwise_inputs_.empty();
  Trial trial = witness_.trial;
  trial.shape = shape;
  trial.position = position.value_or(trial.position);
  trial.plain = !elementwise && trial.plain;
  return run(elementwise ? Case{elementwise_inputs_} : witness_.job.made(shape), trial);
}

std::optional<Evidence> Experiment::run(Case made, const Trial& trial) {
  Job job = witness_.job;
  job.shape = trial.shape;
  made.trials = {trial};
  if (trial.repeats) made.trials.insert(made.trials.begin(), {trial.shape});
  made.tests_bias = false;

  Party party{subject_, runner_};
  examine_case(job, made, {&party, 1});
  const auto found = party.tally.evidence.find(symptom_);
  return found == party.tally.evidence.end() ? std::nullopt : std::optional(std::move(found->second));
}

bool Experiment::recurs() {
  const Job& job = witness_.job;
  Party party{subject_, runner_};
  if (job.pieces > 0) {
    examine_sweep(job, {&party, 1});
  } else {
    Case made = job.made(job.shape);
    std::erase_if(made.trials, [](const Trial& trial) { return !trial.plain; });
    examine_case(job, made, {&party, 1});
  }
  return party.tally.evidence.contains(symptom_);
}

void Experiment::shrink(Witness& witness) {
  const Problem& problem = *witness.job.problem;
  if (witness.trial.gap > 0) return;
  for (size_t axis = 0; axis < witness.trial.shape.size(); ++axis) {
    const int64_t step = axis == long_axis(problem, witness.trial.shape) ? problem.assumptions.multiple : 1;
    const auto fails_at = [&](int64_t steps) {
      Extents shape = witness.trial.shape;
      shape[axis] = steps * step;
      std::optional<Evidence> again = at(shape);
      if (again) witness = std::move(again->witness);
      return again.has_value();
    };
    int64_t failing = witness.trial.shape[axis] / step;
    int64_t passing = 0;
    while (passing + 1 < failing) {
      // Each row case has its own reference, so a long one is placed only roughly.
      if (problem.form == Form::rowwise && passing > 4096 && failing - passing < failing / 64 &&
          element_count(witness.trial.shape) > 1 << 15)
        break;
      const int64_t next = passing < 9 ? passing + 1 : std::min(2 * passing - 1, (passing + failing) / 2);
      (fails_at(next) ? failing : passing) = next;
    }
  }
}

void Experiment::isolate_row(Witness& witness) {
  const std::vector<Tensor> row = row_of(witness);
  if (row.empty() || witness.trial.gap > 0 || row[0].sizes == witness.trial.shape) return;
  Trial trial = witness.trial;
  trial.shape = row[0].sizes;
  if (auto again = run({row, witness.element->circumstances}, trial)) witness = std::move(again->witness);
}

}  // namespace prim
