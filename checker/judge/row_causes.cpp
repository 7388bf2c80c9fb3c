// Why an op over rows gives a wrong value, read from which kinds of row fail.
#include <algorithm>
#include <cmath>

#include "prim/checker/judge/causes.h"
#include "prim/checker/trace/survey.h"

namespace prim {
namespace {

// Below this length, rounding each partial sum to 16 bits is no worse than rounding each term.
constexpr int64_t shortest_worn_sum = 5;

// A sum is at fault if it takes several terms to go wrong, and the longest sums do.
bool explain_sums(Finding& finding, const Diagnosis& diagnosis) {
  const Problem& problem = diagnosis.problem;
  const Witness& witness = diagnosis.evidence.witness;
  if (problem.form != Form::rowwise || !std::isfinite(finding.sample->got)) return false;
  const bool narrow = size_of(problem.dtype) == 2;
  const bool over_rows = problem.outputs[witness.element->output].per_column &&
                         diagnosis.failed(Probe::many_rows) &&
                         element_count(witness.trial.shape) > length_of(problem, witness.trial.shape);
  const bool along_rows =
      narrow && diagnosis.failed(Probe::long_rows) && diagnosis.evidence.shortest >= shortest_worn_sum;
  if (!over_rows && !along_rows) return false;
  finding.cause = over_rows ? "the sum over rows leaves some out, or keeps too few bits"
                            : "the sum along a row keeps too few bits, or is cut short";
  // A worn sum first fails by a hair, and one that lacks a term by much more.
  const Sample& sample = *finding.sample;
  if (narrow && std::abs(sample.got - sample.exact) < 32 * sample.allowed)
    finding.assumption = fmt::format("accumulator={}", name_of(problem.dtype));
  return true;
}

bool is_slight(const Sample& sample) {
  return std::abs(sample.got - sample.exact) < 0.25 * std::abs(sample.exact);
}

// Frameworks add what they scatter straight into the result, in its own type.
bool explain_scatter(Finding& finding, const Diagnosis& diagnosis) {
  const Problem& problem = diagnosis.problem;
  if (!problem.excerpt || size_of(problem.dtype) != 2 || problem.assumptions.accumulator ||
      !uses(*problem.graph(Quantity::value), Primitive::scatter_add) || !diagnosis.failed(Probe::ordinary) ||
      !is_slight(*finding.sample))
    return false;
  finding.cause = "what is sent to one index is summed in 16 bits";
  finding.assumption = fmt::format("accumulator={}", name_of(problem.dtype));
  return true;
}

std::string hard_row_cause(const Finding& finding, const Diagnosis& diagnosis, bool is_norm) {
  const double got = finding.sample->got;
  const char* wrong_shift = "exp overflows or underflows: what is taken off is not the row's maximum";
  if (diagnosis.failed(Probe::large_values)) {
    if (is_norm) return "a square or a sum overflows or underflows";
    if (got == -HUGE_VAL) return "a probability underflows before its logarithm is taken";
    return std::isfinite(got) && got != 0 ? "large inputs are clamped, or miscounted" : wrong_shift;
  }
  const char* ties = "repeated maxima are miscounted";
  const std::array<std::pair<Probe, const char*>, 9> causes{{
      {Probe::large_mean, is_norm ? "cancellation: a one-pass variance, mean(x^2) - mean(x)^2" : wrong_shift},
      {Probe::small_variance, "small inputs are mishandled"},
      {Probe::constant_rows, is_norm ? "a constant row gives a negative or zero variance, or 0/0" : ties},
      {Probe::ties, ties},
      {Probe::spikes, "the maximum, or the rescaling after it changes, misses part of the row"},
      {Probe::long_rows, "a long sum keeps too few bits, or is cut short"},
      {Probe::many_rows, "rows are skipped or mixed up in a large batch"},
      {Probe::masks, "masked entries: -inf minus -inf, or 0 times -inf"},
      {Probe::specials, "a NaN or an infinity leaks from one row to another, or is dropped"},
  }};
  // Rounding a large mean's row to the dtype makes ties in it.
  if (!is_norm && std::isfinite(got) && diagnosis.failed(Probe::ties)) return ties;
  for (const auto& [probe, cause] : causes) {
    if (diagnosis.failed(probe)) return cause;
  }
  return "";
}

}  // namespace

void explain_rows(Finding& finding, const Diagnosis& diagnosis) {
  const Problem& problem = diagnosis.problem;
  const bool has_eps = problem.excerpt ? uses(*problem.forward_graph(), Primitive::sqrt)
                                       : problem.attributes.find("eps") != nullptr;
  const bool is_norm = has_eps || (problem.op.form == Form::general && !problem.excerpt &&
                                   !uses(*problem.forward_graph(), Primitive::exp));
  const bool ordinary = diagnosis.failed(Probe::ordinary) || diagnosis.failed(Probe::unit_cotangent) ||
                        diagnosis.failed(Probe::shapes);
  if (explain_sums(finding, diagnosis) || explain_scatter(finding, diagnosis)) return;
  // Beside large values eps is nothing, so a fault that spares them is in eps.
  if (has_eps && diagnosis.failed(Probe::small_variance) && !diagnosis.failed(Probe::large_values)) {
    finding.cause = "eps is ignored, has another value, or is added outside the root";
  } else if (diagnosis.needs_unit_cotangent() && !(diagnosis.problem.excerpt && is_slight(*finding.sample))) {
    // An excerpt's unit cotangents have the looser bound, under which a slight error hides.
    finding.cause = cotangent_cause;
  } else if (ordinary) {
    finding.cause = formula_cause(finding, diagnosis);
  } else if (is_norm && !has_eps && diagnosis.failed(Probe::ties)) {
    finding.cause = "equal elements, or zeros, are not handled as the op's notes say";
  } else {
    finding.cause = hard_row_cause(finding, diagnosis, is_norm);
    if (!diagnosis.evidence.on_finite_inputs) finding.assumption = "finite=true";
  }
}

}  // namespace prim
