// Runs all the trials of one case, on one reference.
#include <algorithm>
#include <cmath>

#include "prim/checker/judge/bias.h"
#include "prim/checker/judge/recorder.h"
#include "prim/checker/judge/ties.h"
#include "prim/checker/row_places.h"

namespace prim {
namespace {

// A case on which an error this large would pass everywhere proves nothing.
constexpr double coarsest_useful_resolution = 0.05;
// Enough to know a trial's fault, and to place it.
constexpr int64_t most_faults_per_trial = 1 << 14;

Assessment assess(const Problem& problem, std::vector<Tensor> inputs, const Circumstances& circumstances) {
  const int bits = reference_bits(problem.dtype);
  return {problem, std::move(inputs), circumstances, bits, circumstances.extreme ? bits : double_bits};
}

// When a call repeats the case's rows, a sum over rows takes each as often as it occurs. Such a sum is linear
// in the first cotangent, so scaling that cotangent's rows gives it.
Assessment assess_repeated(const Problem& problem, const Case& made, const Extents& shape) {
  const auto& excerpt = problem.excerpt;
  const int64_t rows = excerpt ? excerpt->all_rows : element_count(shape) / shape.back();
  const int64_t distinct = excerpt ? excerpt->rows : made.inputs[0].count() / shape.back();
  std::vector<Tensor> inputs = made.inputs;
  for (size_t port = 0; port < inputs.size(); ++port) {
    if (problem.inputs[port].level != 1) continue;
    std::vector<double> values = inputs[port].values();
    const int64_t columns = std::ssize(values) / distinct;
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      const int64_t occurrences = rows / distinct + (i / columns < rows % distinct ? 1 : 0);
      values[i] *= static_cast<double>(occurrences);
    }
    inputs[port] = Tensor::of(DType::f64, inputs[port].sizes, values);
  }
  Circumstances circumstances = made.circumstances;
  circumstances.independent = excerpt && circumstances.independent;
  // The statistical allowance for a sum of m terms is 16 sqrt(m) u of their size, and n terms err by n u / 2
  // of it at worst.
  circumstances.slack = circumstances.independent
                            ? std::max(1.0, static_cast<double>(rows) / (32 * std::sqrt(distinct)))
                            : static_cast<double>(rows + 8) / static_cast<double>(distinct + 8);
  return assess(problem, std::move(inputs), circumstances);
}

bool same_number(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

class CaseExaminer {
 public:
  CaseExaminer(const Job& job, const Case& made, Assessment& assessment, Party& party)
      : job_(job), problem_(*job.problem), made_(made), assessment_(assessment), recorder_(job, party) {
    std::vector<Extents> sizes;
    for (const Tensor& input : made.inputs) sizes.push_back(input.sizes);
    for (const Extents& shape : problem_.output_sizes(sizes)) {
      const Tensor bits = Tensor::empty(problem_.outputs[firsts_.size()].dtype, shape);
      firsts_.push_back({bits, std::vector<bool>(bits.count(), false), bits.count()});
    }
  }

  // Gives the first results, unless some are missing.
  std::vector<Tensor> run() && {
    for (size_t i = 0; i < made_.trials.size(); ++i) {
      const Trial& trial = made_.trials[i];
      const std::vector<Tensor> outputs = recorder_.run(made_, trial);
      faults_ = 0;
      for (size_t output = 0; output < outputs.size(); ++output) {
        if (firsts_[output].bits.count() == 0) continue;
        if (trial.repeats && !earlier_.empty()) {
          compare_with_earlier(trial, output, outputs[output]);
        } else {
          compare_with_first(trial, output, outputs[output]);
        }
      }
      if (trial.repeats) continue;
      earlier_.clear();
      if (i + 1 == made_.trials.size() || !made_.trials[i + 1].repeats) continue;
      for (const Tensor& output : outputs) {
        earlier_.push_back(Tensor::empty(output.dtype, output.sizes));
        std::memcpy(earlier_.back().data, output.data, byte_count(output.dtype, output.sizes));
      }
    }
    return conclude();
  }

 private:
  // The first bits seen for each of the case's elements. They have been judged, so the same bits need not be
  // again.
  struct First {
    Tensor bits;
    std::vector<bool> seen;
    int64_t missing;
  };

  // `before` is what the trial that this one repeats gave there.
  Ruling judge(const Trial& trial, size_t output, const Tensor& got, int64_t at, int64_t index,
               std::optional<double> before = {}) {
    Assessment* assessment = &assessment_;
    if (problem_.outputs[output].per_column && (problem_.excerpt || trial.shape != made_.inputs[0].sizes)) {
      if (!repeated_) repeated_.emplace(assess_repeated(problem_, made_, trial.shape));
      assessment = &*repeated_;
    }
    const Observation seen{output, index, at, load_element(got.dtype, got.address(at)),
                           is_junk(got, at, trial)};
    // The smallest ordinary case is MPFR's audit of the passes.
    const bool audit =
        problem_.form != Form::elementwise && job_.probe == Probe::ordinary && made_.inputs[0].count() <= 32;
    Ruling ruling = recorder_.rule(*assessment, seen, audit && problem_.order <= 1);
    // A sum that is always wrong, and that varies in its last bits, is not a race.
    const bool changed =
        before && !same_number(*before, seen.got) && !(std::abs(*before - seen.got) <= ruling.allowed / 2);
    if (changed && ruling.symptom && verdict_of(*ruling.symptom) == Verdict::fail &&
        ruling.symptom != Symptom::unwritten) {
      ruling.symptom = trial.in_place_of ? Symptom::aliasing : Symptom::race;
    }
    if (ruling.symptom && verdict_of(*ruling.symptom) == Verdict::fail) ++faults_;
    if (ruling.judged || !firsts_[output].seen[index]) recorder_.record(*assessment, seen, ruling, trial);
    return ruling;
  }

  void compare_with_first(const Trial& trial, size_t output, const Tensor& got) {
    First& first = firsts_[output];
    const size_t size = size_of(got.dtype);
    // What the rows of zeros add to a sum over rows is not known.
    if (trial.gap > 0 && problem_.outputs[output].per_column) return;
    for_each_repeat(
        got.count(), first.bits.count(), trial.phase, [&](int64_t start, int64_t from, int64_t length) {
          if (first.missing == 0 &&
              (faults_ > most_faults_per_trial ||
               std::memcmp(got.address(start), first.bits.address(from), length * size) == 0))
            return;
          for (int64_t at = start, index = from; at < start + length; ++at, ++index) {
            const bool seen = first.seen[index];
            if (seen && std::memcmp(got.address(at), first.bits.address(index), size) == 0) continue;
            Trial blamed = trial;
            blamed.plain = trial.plain && (!seen || problem_.form != Form::elementwise);
            const Ruling ruling = judge(blamed, output, got, at, index);
            if (!seen) {
              std::memcpy(first.bits.address(index), got.address(at), size);
              first.seen[index] = true;
              --first.missing;
              weigh(ruling, index);
            } else if (ruling.anything_goes && problem_.form == Form::elementwise &&
                       !is_junk(got, at, trial)) {
              const double now = load_element(got.dtype, got.address(at));
              const double before = load_element(got.dtype, first.bits.address(index));
              if (!same_number(now, before) && !(std::abs(now - before) <= 16 * ulp(got.dtype, now))) {
                recorder_.record(
                    Symptom::position_dependent, trial,
                    fmt::format("at {} it is {} in one place and {} in another",
                                assessment_.input(leading_input(problem_), index),
                                format_number(got.dtype, before), format_number(got.dtype, now)));
              }
            }
          }
        });
  }

  void compare_with_earlier(const Trial& trial, size_t output, const Tensor& got) {
    const Tensor& earlier = earlier_[output];
    const size_t size = size_of(got.dtype);
    if (std::memcmp(got.data, earlier.data, got.count() * size) == 0) return;
    const bool in_place = trial.in_place_of.has_value();
    for (int64_t at = 0; at < got.count() && faults_ <= most_faults_per_trial; ++at) {
      if (std::memcmp(got.address(at), earlier.address(at), size) == 0) continue;
      const double before = load_element(got.dtype, earlier.address(at));
      const Ruling ruling = judge(trial, output, got, at, at % firsts_[output].bits.count(), before);
      const bool differs = !same_number(load_element(got.dtype, got.address(at)), before);
      if (differs && !ruling.anything_goes &&
          (!ruling.symptom || verdict_of(*ruling.symptom) != Verdict::fail)) {
        recorder_.record(in_place && output == 0 ? Symptom::aliasing : Symptom::varies, trial,
                         "the bits of " + problem_.outputs[output].name + " differ");
      }
    }
  }

  // Whether zeros, a copy of the input, or the right answer a few percent off would have been caught.
  void weigh(const Ruling& ruling, int64_t index) {
    if (ruling.anything_goes || !ruling.judged) return;
    all_zero_ = all_zero_ && ruling.exact == 0;
    const bool exact_by_nature = problem_.excerpt && ruling.allowed == 0;
    if (!exact_by_nature && !(ruling.allowed < coarsest_useful_resolution * std::abs(ruling.exact))) return;
    decisive_ = decisive_ || problem_.form != Form::rowwise || reduces_rows(problem_) ||
                !(std::abs(ruling.exact - assessment_.input(0, index)) <= ruling.allowed);
  }

  void note_slopes(const std::vector<Tensor>& outputs) {
    for (int64_t i = 0; i < outputs[0].count(); ++i) {
      const double x = assessment_.input(0, i);
      if (!std::isfinite(x) || (x != 0 && x != round_to(DType::bf16, x)) ||
          assessment_.get(Quantity::undecided, 0, i) == 0)
        continue;
      const auto [low, high] = assessment_.sides(0, i);
      const bool is_threshold = i % 5 == 1;
      if (!is_threshold || !(high - low > 0.1 * std::max(std::abs(low), std::abs(high))) || high - low < 1e-6)
        continue;
      recorder_.party.tally.notes.insert(fmt::format(
          "slope {} at the kink {} = {}, where any from {:.2g} to {:.2g} is right",
          format_number(problem_.dtype, outputs[0].values()[i] + 0.0), problem_.inputs[0].name,
          format_number(problem_.dtype, x), static_cast<double>(low) + 0.0, static_cast<double>(high) + 0.0));
    }
  }

  void weigh_ties(const std::vector<Tensor>& outputs) {
    Trial trial = made_.trials[0];
    if (problem_.form == Form::elementwise) trial.shape = {problem_.assumptions.rounded_up(1)};
    if (auto fault = miscounted_tie(assessment_, outputs))
      recorder_.record(Symptom::kink, trial, std::move(*fault));
  }

  std::vector<Tensor> conclude() {
    std::vector<Tensor> outputs;
    for (const First& first : firsts_) {
      if (first.missing > 0) return {};
      outputs.push_back(first.bits);
    }
    Tally& tally = recorder_.party.tally;
    const bool counts = problem_.form == Form::elementwise || decisive_ || (all_zero_ && problem_.order > 0);
    int64_t count = problem_.excerpt ? 0 : made_.inputs[0].count();
    // An excerpt's first input may be a mere few labels.
    for (const Tensor& output : outputs) count += problem_.excerpt ? output.count() : 0;
    (counts ? tally.checked : tally.unjudged) += count;
    if (!job_.note.empty()) tally.notes.insert(job_.note);
    if (made_.at_kinks && problem_.order == 1 && problem_.form == Form::elementwise &&
        problem_.op.inputs.size() == 1)
      note_slopes(outputs);
    if (made_.at_kinks && problem_.order == 1) weigh_ties(outputs);
    for (size_t output = 0; output < outputs.size() && made_.tests_bias; ++output) {
      if (outputs[output].dtype != problem_.dtype) continue;
      if (auto bias = bias_of(assessment_, output, outputs[output].values()))
        recorder_.record(Symptom::bias, made_.trials[0], std::move(*bias));
    }
    return outputs;
  }

  const Job& job_;
  const Problem& problem_;
  const Case& made_;
  Assessment& assessment_;
  std::optional<Assessment> repeated_;
  Recorder recorder_;
  std::vector<First> firsts_;
  std::vector<Tensor> earlier_;  // the outputs that the next trials repeat
  int64_t faults_ = 0;
  bool decisive_ = false;
  bool all_zero_ = true;
};

double distance_between(Assessment& assessment, const Tensor& a, const Tensor& b) {
  const std::vector<double> first = a.values();
  const std::vector<double> second = b.values();
  double worst = 0;
  for (int64_t i = 0; i < std::ssize(first); ++i) {
    worst = std::fmax(worst, static_cast<double>(std::abs(first[i] - second[i]) / assessment.unit(0, i)));
  }
  return worst;
}

}  // namespace

void examine_case(const Job& job, const Case& made, std::span<Party> parties) {
  Assessment assessment = assess(*job.problem, made.inputs, made.circumstances);
  std::vector<std::vector<Tensor>> results;
  for (Party& party : parties) results.push_back(CaseExaminer(job, made, assessment, party).run());
  if (!made.circumstances.independent || made.inputs[0].count() < fewest_for_ulps) return;
  for (size_t i = 0; i + 1 < parties.size(); ++i) {
    if (results[i].empty() || results.back().empty()) continue;
    auto& distance = parties[i].tally.distance;
    distance = std::max(distance.value_or(0), distance_between(assessment, results[i][0], results.back()[0]));
  }
}

}  // namespace prim
