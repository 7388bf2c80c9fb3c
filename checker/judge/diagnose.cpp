#include "prim/checker/judge/diagnose.h"

#include <algorithm>
#include <cmath>

#include "prim/checker/judge/causes.h"
#include "prim/checker/judge/echoes.h"
#include "prim/checker/row_places.h"
#include "prim/ir/text.h"

namespace prim {
namespace {

std::vector<Range> joined_ranges(const Evidence& evidence, DType dtype) {
  const FloatFormat& format = format_of(dtype);
  std::vector<Range> ranges;
  int last_bin = 0;
  for (const auto& [key, range] : evidence.ranges) {
    const bool joins =
        !ranges.empty() && ranges.back().got == range.got && !std::isnan(range.low) &&
        (key.second - last_bin <= nearby_bins || ranges.back().high >= format.largest / 2 ||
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
    sample.index = problem.excerpt ? index_in(output.sizes, element.in_call) : Extents{element.in_call};
    return sample;
  }
  const RowPlaces rows(problem, element.inputs[0].sizes);
  const bool reduces = reduces_rows(problem);
  for (size_t port = 0; port < problem.inputs.size() && !output.per_column; ++port) {
    const bool per_row = rows.is_per_row(problem.inputs[port], element.inputs[port].sizes);
    if (reduces && !per_row) continue;
    int64_t index = per_row && !reduces ? rows.row_of(element.index) : element.index;
    if (problem.inputs[port].per_column) index %= element.inputs[port].count();
    sample.inputs.emplace_back(problem.inputs[port].name, assessment.input(port, index));
  }
  if (problem.form == Form::rowwise || !witness.trial.plain || symptom == Symptom::unwritten) {
    sample.index = output.per_column || reduces ? Extents{element.in_call}
                                                : index_in(witness.trial.shape, element.in_call);
    if (witness.trial.gap > 0 && 2 * sample.index[0] >= witness.trial.shape[0])
      sample.index[0] += witness.trial.gap;
  }
  return sample;
}

// "on the row [-inf, 0.3]"
std::string describe_row(const Tensor& row) {
  constexpr size_t most_listed = 6;
  std::vector<double> values = row.values();
  std::vector<std::string> words;
  if (values.size() <= most_listed) {
    for (const double x : values) words.push_back(format_number(row.dtype, x));
    return fmt::format("on the row [{}]", join(words, ", "));
  }
  for (const double special : {-HUGE_VAL, HUGE_VAL, std::nan("")}) {
    const size_t count =
        std::erase_if(values, [&](double x) { return std::isnan(special) ? std::isnan(x) : x == special; });
    if (count > 0) words.push_back(fmt::format("{} times {}", count, special));
  }
  if (!values.empty()) {
    const auto [low, high] = std::ranges::minmax(values);
    words.push_back(fmt::format("{} values from {:.6g} to {:.6g}", values.size(), low, high));
  }
  return "on a row of " + join(words, " and ");
}

// Shrinks the witness, and corrects the blame if the fault does not come back when it should.
void reproduce(Experiment& experiment, Symptom& symptom, Evidence& evidence) {
  Witness& witness = evidence.witness;
  const Probe probe = witness.job.probe;
  const bool by_value = blames_values(witness, symptom);
  experiment.shrink(witness);
  witness.job.probe = probe;
  const bool comes_back = symptom != Symptom::wrong_value || witness.trial.gap > 0 ||
                          (experiment.at(witness.trial.shape) && experiment.at(witness.trial.shape));
  if (by_value) witness.trial.plain = comes_back;
  if (comes_back) return;
  evidence.in_plain_trial = false;
  evidence.ranges.clear();
  // The value is not to blame, so either its place in the call is, or chance.
  if (!by_value || !experiment.recurs() || !experiment.recurs()) symptom = Symptom::race;
}

// An ordinary value lies in the cases of many probes, and the witness may have come from any of them.
Probe probe_of(Symptom symptom, const Evidence& evidence) {
  if (symptom == Symptom::kink && among(evidence.probes, Probe::kinks)) return Probe::kinks;
  const bool ordinary = blames_values(evidence.witness, symptom) && among(evidence.probes, Probe::ordinary);
  return ordinary ? Probe::ordinary : evidence.witness.job.probe;
}

// Fills in what the witness shows. False if MPFR finds its element right after all.
bool testify(Finding& finding, const Witness& witness, const Subject& subject) {
  if (witness.element) {
    finding.sample = confirmed_sample(witness, subject, finding.symptom);
    if (!finding.sample) return false;
  }
  if (verdict_of(finding.symptom) == Verdict::fail && finding.symptom != Symptom::bias) {
    finding.smallest_shape = witness.trial.shape;
    if (witness.trial.gap > 0) (*finding.smallest_shape)[0] += witness.trial.gap;
  }
  finding.detail = witness.detail;
  const std::vector<Tensor> row = row_of(witness);
  const bool about_values = finding.symptom != Symptom::unwritten && finding.symptom != Symptom::race;
  if (about_values && witness.trial.plain && !row.empty()) finding.detail = describe_row(row[0]);
  if (witness.element && witness.job.problem->excerpt) {
    finding.detail = witness.job.about;
  } else if (witness.element && witness.job.problem->form == Form::general) {
    std::vector<std::string> shapes;
    for (const Input& input : witness.job.problem->op.inputs)
      shapes.push_back(input.name + " " + to_string(witness.element->inputs[shapes.size()].sizes));
    finding.detail = "at shapes " + join(shapes, ", ");
    if (const Problem& problem = *witness.job.problem;
        problem.op.form == Form::general && !problem.attributes.empty())
      finding.detail += " and " + to_string(problem.attributes);
  }
  if (const std::string layout = layout_of(*witness.job.problem, witness.trial); !layout.empty())
    finding.detail += (finding.detail.empty() ? "with " : ", with ") + layout;
  return true;
}

std::optional<Finding> finding_of(Symptom symptom, Evidence evidence, Probes ran, const Subject& subject,
                                  Runner& runner, bool may_reshape) {
  const std::shared_ptr<const Problem> problem = evidence.witness.job.problem;
  const bool reproducible = verdict_of(symptom) == Verdict::fail && symptom != Symptom::hang &&
                            symptom != Symptom::race && symptom != Symptom::bias;
  std::optional<Experiment> experiment;
  if (reproducible && may_reshape && problem->form != Form::general) {
    experiment.emplace(subject, runner, symptom, evidence.witness);
    reproduce(*experiment, symptom, evidence);
  }
  Finding finding{symptom, std::string(name_of(probe_of(symptom, evidence))), evidence.count};
  if (!testify(finding, evidence.witness, subject)) return std::nullopt;
  finding.ranges = joined_ranges(evidence, problem->dtype);
  explain(finding, {*problem, evidence, ran, experiment ? &*experiment : nullptr});
  if (experiment && problem->form == Form::rowwise && symptom != Symptom::race) {
    experiment->isolate_row(evidence.witness);
    if (Finding isolated = finding; testify(isolated, evidence.witness, subject)) return isolated;
  }
  return finding;
}

}  // namespace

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
