// Why an op gives a wrong value, read from which inputs fail and by how much.
#include <algorithm>
#include <cmath>

#include "prim/checker/judge/causes.h"

namespace prim {
namespace {

std::vector<Range> over_numbers(std::vector<Range> ranges) {
  std::erase_if(ranges, [](const Range& range) { return std::isnan(range.low); });
  return ranges;
}

// Drawn in to two digits. An error that grows by degrees has no sharp onset, so there by more.
double inside(double onset, bool gradual) {
  const double size = std::abs(onset) * (gradual ? 0.8 : 0.995);
  const double unit = std::pow(10, std::floor(std::log10(size)) - 1);
  return std::copysign(std::floor(size / unit) * unit, onset);
}

std::string overflow_cause(const Problem& problem, double onset, bool negative) {
  const auto in = [&](DType dtype) {
    return dtype == compute_type(problem.dtype) ? "an intermediate"
                                                : fmt::format("an {} intermediate", name_of(dtype));
  };
  for (const DType dtype : {compute_type(problem.dtype), DType::f32, DType::f16}) {
    const double largest = format_of(dtype).largest;
    for (const int multiple : {1, 2}) {
      const double ratio = onset * multiple / std::log(largest);
      if (ratio > 0.9 && ratio < 1.02)
        return fmt::format("exp({}{}x) overflows in {}", negative ? "-" : "", multiple == 1 ? "" : "2",
                           in(dtype));
    }
    if (std::abs(std::log2(onset * onset / largest)) < 1) return "x*x overflows in " + in(dtype);
  }
  return "an intermediate overflows";
}

// The error is a rounding of 1, and the result is much smaller than that.
bool cancels_near_one(const Sample& sample, DType dtype) {
  return std::abs(sample.exact) < 0.1 && sample.got != 0 &&
         std::abs(sample.got - sample.exact) <= 4 * format_of(compute_type(dtype)).unit_roundoff &&
         std::abs(sample.got - sample.exact) >= format_of(compute_type(dtype)).unit_roundoff / 1024;
}

std::string value_cause(const Finding& finding, const Diagnosis& diagnosis,
                        const std::vector<Range>& ranges) {
  const Problem& problem = diagnosis.problem;
  const Sample& sample = *finding.sample;
  const auto distance = [](const Range& range) { return std::max({range.low, -range.high, 0.0}); };
  const Range& nearest = *std::ranges::min_element(ranges, {}, distance);
  const double width = ranges.back().high - ranges.front().low;
  const bool only_small = ranges.front().low > -1 && ranges.back().high < 1;
  const bool round_one = ranges.front().low > 0.5 && ranges.back().high < 2;

  if (diagnosis.needs_unit_cotangent() && distance(nearest) <= 1 && !only_small) return cotangent_cause;
  if (diagnosis.evidence.probes.count() == 1 && diagnosis.failed(Probe::cotangents))
    return "large or small cotangents are mishandled";
  if (std::isinf(distance(nearest))) return "an infinite input is clamped or mishandled";
  if (width == 0) return "one input is handled apart from its neighbours";
  const FloatFormat& format = format_of(problem.dtype);
  if (std::max(-ranges.front().low, ranges.back().high) < format.smallest_normal)
    return "a subnormal input is read as if it were normal";
  if (nearest.got == Range::number && std::abs(distance(nearest) * format.unit_roundoff - 1) < 0.1)
    return "cancellation: a term near 1 is lost beside x, which is then taken off again";
  if (std::abs(sample.got) == format.largest)
    return "the result saturates, where it should overflow to infinity";
  if (nearest.got != Range::number && distance(nearest) > 4)
    return overflow_cause(problem, distance(nearest), sample.inputs[leading_input(problem)].second < 0);
  if (problem.op.contract.floor == Floor::none && cancels_near_one(sample, problem.dtype))
    return "cancellation: a small number is added to 1, or is the difference of two near 1";
  if (width < distance(nearest) / 8) return "one entry of a table, or the seam between two fits";
  if (only_small || round_one) {
    return nearest.got == Range::number ? "cancellation, or an underflow, where the result is near 0"
                                        : "0/0 or a division by a tiny number";
  }
  if (distance(nearest) > 2) return "a clamp, a cut-off, or a fit used outside its range";
  return formula_cause(finding, diagnosis);
}

}  // namespace

std::string range_that_excuses(const Finding& finding, const Problem& problem) {
  const Domain& domain = problem.inputs[0].domain;
  Domain fine;
  for (const Range& range : over_numbers(finding.ranges)) {
    const bool gradual = finding.symptom != Symptom::swallowed_nan && range.got == Range::number;
    if (std::isinf(range.low) && range.low == range.high) continue;
    if (range.high <= domain.low) {
      fine.low = std::max(fine.low, range.high < domain.low ? domain.low : domain.low + 1e-6);
    } else if (range.high < -2) {
      fine.low = std::max(fine.low, inside(range.high, gradual));
    } else if (range.low > 2) {
      fine.high = std::min(fine.high, inside(range.low, gradual));
    } else {
      return "";
    }
  }
  if (std::isinf(fine.low) && std::isinf(fine.high)) return "finite=true";
  const double largest = format_of(problem.dtype).largest;
  for (const Range& range : finding.ranges) {
    if (range.low == HUGE_VAL) fine.high = std::min(fine.high, inside(largest, false));
    if (range.high == -HUGE_VAL) fine.low = std::max(fine.low, inside(-largest, false));
  }
  return fmt::format("range={:g}:{:g}", fine.low, fine.high);
}

std::string formula_cause(const Finding& finding, const Diagnosis& diagnosis) {
  const Sample& sample = *finding.sample;
  const DType dtype = diagnosis.problem.dtype;
  const double ratio = sample.got / sample.exact;
  const std::string suspects =
      diagnosis.problem.op.attributes.empty() || diagnosis.problem.attributes.find("dim")
          ? "a wrong formula or constant"
          : "a wrong formula, constant or attribute";
  if (diagnosis.evidence.only_zeros)
    return "the wrong elements of " + sample.output + " are all zeros: never computed, or masked out";
  if (std::abs(ratio + 1) < 4 * format_of(dtype).unit_roundoff) return sample.output + " has the wrong sign";
  const DType narrower = dtype == DType::f64 ? DType::f32 : DType::f16;
  if (size_of(dtype) > 2 && std::abs(ratio - 1) < 4 * format_of(narrower).unit_roundoff)
    return fmt::format("{}, too coarse a fit, or an {} intermediate", suspects, name_of(narrower));
  return std::abs(ratio - 1) < 0.03 ? suspects + ", or too coarse a fit" : suspects;
}

void explain_values(Finding& finding, const Diagnosis& diagnosis) {
  const std::vector<Range> ranges = over_numbers(finding.ranges);
  if (ranges.empty()) return;
  finding.cause = value_cause(finding, diagnosis, ranges);
  if (diagnosis.problem.op.inputs.size() == 1)
    finding.assumption = range_that_excuses(finding, diagnosis.problem);
}

}  // namespace prim
