// Cases of fixed shapes: those that an op declares, and broadcasts.
#include "prim/checker/cases/values.h"

namespace prim {
namespace {

std::vector<Example> broadcast_examples(const Op& op) {
  std::vector<Example> examples;
  const Extents whole{3, 5, 7};
  for (size_t input = 0; input < op.inputs.size() && op.inputs.size() > 1; ++input) {
    for (const Extents& part : {Extents{}, Extents{7}, Extents{3, 1, 7}, Extents{5, 1}}) {
      examples.push_back({std::vector(op.inputs.size(), whole)});
      examples.back().shapes[input] = part;
    }
  }
  return examples;
}

}  // namespace

std::vector<Job> example_cases(const Op& op, const ProblemSource& source) {
  const bool broadcasts = op.form == Form::elementwise;
  std::vector<Job> jobs;
  for (const Example& example : broadcasts ? broadcast_examples(op) : op.examples) {
    const std::shared_ptr<const Problem> problem = source(example.shapes, example.attributes);
    // Ties and a NaN, where the op's own kernel meets them.
    const bool with_edges = !broadcasts && problem->order <= 1;
    for (const Probe probe :
         {broadcasts ? Probe::broadcasts : Probe::ordinary, Probe::ties, Probe::specials}) {
      const auto make = [=](const Extents& shape, Random& random, int64_t) {
        Case made{typical_inputs(*problem, example.shapes, random), {}, layout_trials(*problem, shape)};
        if (probe == Probe::ties || probe == Probe::specials) {
          const std::vector<double> values = made.inputs[0].values();
          made.inputs[0] = generate(problem->inputs[0], shape, [&](int64_t i) {
            return probe == Probe::specials && i == 1 ? std::nan("") : std::round(values[i]);
          });
          made.trials = position_trials(shape);
          made.at_kinks = probe == Probe::ties;
        }
        made.trials[0].plain = true;
        return made;
      };
      jobs.push_back({problem, probe, example.shapes[0], make});
      if (!with_edges) break;
    }
  }
  return jobs;
}

}  // namespace prim
