#include "prim/checker/judge/diagnose.h"

#include <algorithm>
#include <cmath>

#include "prim/checker/cases/values.h"

namespace prim {
namespace {

// One fault shows in several ways. This keeps the one that says most.
void drop_echoes(std::map<Symptom, Evidence>& evidence) {
  const auto has = [&](Symptom symptom) { return evidence.contains(symptom); };
  if (has(Symptom::wrong_value) && evidence[Symptom::wrong_value].in_plain_trial) {
    Evidence& wrong = evidence[Symptom::wrong_value];
    for (const Symptom echo : {Symptom::huge_inputs, Symptom::nan_at_infinity, Symptom::kink}) {
      if (!has(echo)) continue;
      for (const auto& [key, range] : evidence[echo].ranges) wrong.cover(range);
      evidence.erase(echo);
    }
    for (const Symptom echo : {Symptom::floor, Symptom::rounded, Symptom::flushed, Symptom::zero_sign,
                               Symptom::bias, Symptom::contract}) {
      evidence.erase(echo);
    }
  } else if (has(Symptom::race) || has(Symptom::unwritten) || has(Symptom::out_of_bounds)) {
    evidence.erase(Symptom::wrong_value);
  }
  if (has(Symptom::bias)) evidence.erase(Symptom::rounded);
  if (has(Symptom::rounded) || has(Symptom::bias)) evidence.erase(Symptom::floor);
  // What is wrong for some calls only leaves stray symptoms at whatever values lay there.
  if (std::ranges::any_of(evidence,
                          [](const auto& entry) { return verdict_of(entry.first) == Verdict::fail; })) {
    std::erase_if(evidence, [](const auto& entry) {
      return entry.first == Symptom::varies ||
             (verdict_of(entry.first) == Verdict::warn && !entry.second.in_plain_trial);
    });
  }
  if (has(Symptom::wrong_value) || has(Symptom::race) || has(Symptom::unwritten)) {
    std::erase_if(evidence, [](const auto& entry) {
      return (entry.first == Symptom::swallowed_nan || entry.first == Symptom::kink) &&
             !entry.second.in_plain_trial;
    });
  }
}

std::vector<Range> joined_ranges(const Evidence& evidence, DType dtype) {
  constexpr int widest_gap = 2;
  const FloatFormat& format = format_of(dtype);
  std::vector<Range> ranges;
  int last_bin = 0;
  for (const auto& [key, range] : evidence.ranges) {
    const bool joins =
        !ranges.empty() && ranges.back().got == range.got && !std::isnan(range.low) &&
        (key.second - last_bin <= widest_gap || ranges.back().high >= format.largest / 2 ||
         (std::isinf(ranges.back().low) && range.low <= -format.largest / 2) ||
         std::max(std::abs(ranges.back().high), std::abs(range.low)) <= 8 * format.smallest_subnormal);
    if (joins) {
      ranges.back().high = range.high;
    } else {
      ranges.push_back(range);
    }
    last_bin = key.second;
  }
  for (Range& range : ranges) {
    if (range.low <= -format.largest / 2) range.low = -HUGE_VAL;
    if (range.high >= format.largest / 2) range.high = HUGE_VAL;
  }
  std::ranges::stable_sort(ranges, {},
                           [](const Range& range) { return std::isnan(range.low) ? HUGE_VAL : range.low; });
  return ranges;
}

// Lowers each size in turn: to the least of the first few that fails, or else by bisection.
void shrink(Experiment& experiment, Witness& witness) {
  const Problem& problem = *witness.job.problem;
  if (problem.form == Form::general || witness.trial.gap > 0) return;
  const size_t rank = witness.trial.shape.size();
  const size_t long_axis =
      problem.form == Form::rowwise ? row_axis(problem.op, problem.attributes, rank) : rank - 1;
  for (size_t axis = 0; axis < rank; ++axis) {
    const int64_t step = axis == long_axis ? problem.assumptions.multiple : 1;
    const auto fails_at = [&](int64_t steps) {
      Extents shape = witness.trial.shape;
      shape[axis] = steps * step;
      std::optional<Evidence> again = experiment.at(shape);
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

Extents index_in(const Extents& shape, int64_t flat) {
  Extents index = shape;
  for (size_t axis = shape.size(); axis-- > 0; flat /= shape[axis]) index[axis] = flat % shape[axis];
  return index;
}

// Nothing if MPFR finds the element right after all.
std::optional<Sample> confirmed_sample(const Witness& witness, const Subject& subject, Symptom symptom) {
  const Problem& problem = *witness.job.problem;
  const Element& element = *witness.element;
  Assessment assessment(problem, element.inputs, element.circumstances, reference_bits(problem.dtype));
  const Ruling ruling =
      assessment.rule_precisely(element.output, element.index, element.got, subject.under_contract);
  if (!ruling.symptom) return std::nullopt;

  const Port& output = problem.outputs[element.output];
  Sample sample{{},
                output.name,
                {},
                element.got,
                static_cast<double>(ruling.exact),
                static_cast<double>(ruling.allowed)};
  if (problem.form == Form::general) {
    sample.index = {element.in_call};
    return sample;
  }
  for (size_t port = 0; port < problem.inputs.size() && !output.per_column; ++port) {
    const int64_t index =
        problem.inputs[port].per_column ? element.index % element.inputs[port].count() : element.index;
    sample.inputs.emplace_back(problem.inputs[port].name, assessment.input(port, index));
  }
  if (problem.form == Form::rowwise || !witness.trial.plain || symptom == Symptom::unwritten) {
    sample.index =
        output.per_column ? Extents{element.in_call} : index_in(witness.trial.shape, element.in_call);
    if (witness.trial.gap > 0 && 2 * sample.index[0] >= witness.trial.shape[0])
      sample.index[0] += witness.trial.gap;
  }
  return sample;
}

std::optional<Finding> finding_of(Symptom symptom, Evidence evidence, Probes ran, const Subject& subject,
                                  Runner& runner, bool may_reshape) {
  Witness& witness = evidence.witness;
  const std::shared_ptr<const Problem> problem = witness.job.problem;
  const bool reproducible = verdict_of(symptom) == Verdict::fail && symptom != Symptom::hang &&
                            symptom != Symptom::race && symptom != Symptom::bias;
  std::optional<Experiment> experiment;
  if (reproducible && may_reshape && problem->form != Form::general) {
    experiment.emplace(subject, runner, symptom, witness);
    const bool by_value = problem->form == Form::elementwise && witness.trial.plain && witness.element &&
                          symptom != Symptom::unwritten;
    const Witness original = witness;
    shrink(*experiment, witness);
    witness.job.probe = original.job.probe;
    if (by_value) witness.trial.plain = true;
  }

  Finding finding{symptom, std::string(name_of(witness.job.probe)), evidence.count};
  if (witness.element) {
    finding.sample = confirmed_sample(witness, subject, symptom);
    if (!finding.sample) return std::nullopt;
  }
  finding.ranges = joined_ranges(evidence, problem->dtype);
  if (verdict_of(symptom) == Verdict::fail && symptom != Symptom::bias) {
    finding.smallest_shape = witness.trial.shape;
    if (witness.trial.gap > 0) (*finding.smallest_shape)[0] += witness.trial.gap;
  }
  finding.detail = witness.detail;
  if (const std::string layout = layout_of(*problem, witness.trial); !layout.empty()) {
    finding.detail += (finding.detail.empty() ? "with " : ", with ") + layout;
  }
  explain(finding, {*problem, evidence, ran, experiment ? &*experiment : nullptr});
  return finding;
}

}  // namespace

Experiment::Experiment(const Subject& subject, Runner& runner, Symptom symptom, const Witness& witness)
    : subject_(subject), runner_(runner), symptom_(symptom), witness_(witness) {
  const Problem& problem = *witness.job.problem;
  if (problem.form != Form::elementwise) return;
  elementwise_.emplace();
  if (witness.element && witness.trial.plain && symptom != Symptom::unwritten) {
    // The value is at fault, so every element gets it.
    for (size_t port = 0; port < problem.inputs.size(); ++port) {
      const Tensor& batch = witness.element->inputs[port];
      const double value = load_element(batch.dtype, batch.address(witness.element->index));
      elementwise_->inputs.push_back(Tensor::of(problem.inputs[port].dtype, {1}, {&value, 1}));
    }
    witness_.trial.phase = 0;
  } else {
    elementwise_->inputs = witness.job.made(witness.job.shape).inputs;
  }
}

std::optional<Evidence> Experiment::at(const Extents& shape, std::optional<Position> position) {
  Job job = witness_.job;
  job.shape = shape;
  Case made = elementwise_ ? Case{elementwise_->inputs} : job.made(shape);
  Trial trial = witness_.trial;
  trial.shape = shape;
  trial.position = position.value_or(trial.position);
  trial.plain = !elementwise_ && trial.plain;
  made.trials = {trial};
  if (trial.repeats) made.trials.insert(made.trials.begin(), {shape});
  made.tests_bias = false;

  Party party{subject_, runner_};
  examine_case(job, made, {&party, 1});
  const auto found = party.tally.evidence.find(symptom_);
  return found == party.tally.evidence.end() ? std::nullopt : std::optional(std::move(found->second));
}

void conclude(Result& result, Tally tally, const Subject& subject, Runner& runner, bool may_reshape) {
  drop_echoes(tally.evidence);
  for (auto& [symptom, evidence] : tally.evidence) {
    const int64_t count = evidence.count;
    if (auto finding = finding_of(symptom, std::move(evidence), tally.probes, subject, runner, may_reshape)) {
      result.findings.push_back(std::move(*finding));
    } else {
      tally.unjudged += count;
    }
  }
  result.inputs_checked = std::max<int64_t>(tally.checked, 0);
  result.inputs_unjudged = tally.unjudged;
  result.worst_ulps = tally.worst_ulps;
  result.resolution = tally.resolution;
  result.distance_to_decomposed = tally.distance;
  result.notes.insert(result.notes.end(), tally.notes.begin(), tally.notes.end());
  for (int bin = 0; bin < std::ssize(tally.profile) && result.order <= 1; ++bin) {
    if (tally.profile[bin] >= 0) result.profile[bin_value(bin)] = tally.profile[bin];
  }
}

}  // namespace prim
