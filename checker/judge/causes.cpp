// Reads a likely cause from the pattern of a fault.
#include <algorithm>
#include <cmath>

#include "prim/checker/judge/diagnose.h"

namespace prim {
namespace {

bool among(const Probes& probes, Probe probe) { return probes.test(static_cast<size_t>(probe)); }

std::vector<Range> over_numbers(std::vector<Range> ranges) {
  std::erase_if(ranges, [](const Range& range) { return std::isnan(range.low); });
  return ranges;
}

// The widest range round 1 with no fault in it, drawn in a little to two digits.
std::string range_that_excuses(const std::vector<Range>& ranges) {
  double low = -HUGE_VAL;
  double high = HUGE_VAL;
  for (const Range& range : over_numbers(ranges)) {
    if (range.low <= 2 && range.high >= 0.5) return "";
    if (range.high < 1) low = std::max(low, range.high);
    if (range.low > 1) high = std::min(high, range.low);
  }
  const auto inside = [](double end, double direction) {
    if (!std::isfinite(end)) return fmt::format("{}", end);
    if (end == 0) return std::string("1e-30");
    const double unit = std::pow(10, std::floor(std::log10(std::abs(end))) - 1);
    return fmt::format("{:.3g}", (std::floor(end * direction / unit + 0.5) + 1) * unit * direction);
  };
  if (std::isinf(low) && std::isinf(high)) return "finite=true";
  return fmt::format("range={}:{}", inside(low, 1), inside(high, -1));
}

std::string overflow_cause(const Problem& problem, const Range& range) {
  const bool negative = range.high < 0;
  const double onset = negative ? -range.high : range.low;
  for (const DType dtype : {problem.dtype, compute_type(problem.dtype), DType::f32}) {
    const double largest = format_of(dtype).largest;
    const std::string where =
        dtype == compute_type(problem.dtype) ? "an" : fmt::format("an {}", name_of(dtype));
    for (const int multiple : {1, 2}) {
      const double ratio = onset * multiple / std::log(largest);
      if (ratio > 0.9 && ratio < 1.02) {
        return fmt::format("exp({}{}x) overflows in {} intermediate", negative ? "-" : "",
                           multiple == 1 ? "" : "2", where);
      }
    }
    if (std::abs(std::log2(onset * onset / largest)) < 1)
      return fmt::format("x*x overflows in {} intermediate", where);
  }
  return "an intermediate overflows";
}

void explain_values(Finding& finding, const Diagnosis& diagnosis) {
  const Problem& problem = diagnosis.problem;
  const std::vector<Range> ranges = over_numbers(finding.ranges);
  if (ranges.empty()) return;
  const auto distance = [](const Range& range) { return std::max({range.low, -range.high, 0.0}); };
  const Range& nearest = *std::ranges::min_element(ranges, {}, distance);
  const bool only_small =
      std::ranges::all_of(ranges, [](const Range& range) { return range.low > -1 && range.high < 1; });
  const bool round_one = ranges.size() <= 2 && ranges.front().low > 0.5 && ranges.back().high < 2;
  const Probes& failed = diagnosis.evidence.probes;
  const bool several = problem.op.inputs.size() > 1;

  if (problem.order > 0 && among(failed, Probe::ordinary) && !among(failed, Probe::unit_cotangent) &&
      among(diagnosis.ran, Probe::unit_cotangent)) {
    finding.cause = "right only when the cotangent is 1: it is ignored or misapplied";
  } else if (failed.count() == 1 && among(failed, Probe::cotangents)) {
    finding.cause = "large or small cotangents are mishandled";
  } else if (std::isinf(distance(nearest))) {
    finding.cause = "an infinite input is clamped or mishandled";
  } else if (diagnosis.evidence.count <= 2 && ranges.size() == 1 && nearest.low == nearest.high) {
    finding.cause = "one input is handled apart from its neighbours";
  } else if (nearest.got != Range::number && distance(nearest) > 4) {
    finding.cause = overflow_cause(problem, nearest);
  } else if (only_small || round_one) {
    finding.cause = nearest.got == Range::number ? "cancellation, or an underflow, where the result is near 0"
                                                 : "0/0 or a division by a tiny number";
  } else if (distance(nearest) > 2) {
    finding.cause = "a clamp, a cut-off, or a fit used outside its range";
  } else {
    finding.cause = "a wrong formula, constant or attribute, or too coarse an approximation";
  }
  if (!several) finding.assumption = range_that_excuses(finding.ranges);
}

void explain_rows(Finding& finding, const Diagnosis& diagnosis) {
  const Probes& failed = diagnosis.evidence.probes;
  const bool has_eps = diagnosis.problem.attributes.find("eps") != nullptr;
  if (among(failed, Probe::ordinary) || among(failed, Probe::unit_cotangent)) {
    finding.cause = among(diagnosis.ran, Probe::unit_cotangent) && !among(failed, Probe::unit_cotangent)
                        ? "right when the cotangent is all ones, and the weights are not 0, but not otherwise"
                        : "a wrong formula, constant or attribute";
    return;
  }
  const bool not_finite = finding.sample && !std::isfinite(finding.sample->got);
  const std::array<std::pair<Probe, const char*>, 10> causes{{
      {Probe::small_variance, has_eps ? "eps is ignored, has another value, or is added outside the root"
                                      : "small inputs are mishandled"},
      {Probe::large_values,
       not_finite
           ? "an intermediate overflows: exp without the row's maximum taken off, or a square in 16 bits"
           : "large inputs are clamped, or the maximum is not the row's"},
      {Probe::large_mean, has_eps
                              ? "cancellation: a one-pass variance, mean(x^2) - mean(x)^2"
                              : "exp overflows or underflows: what is taken off is not the row's maximum"},
      {Probe::constant_rows, "a constant row gives a negative or zero variance, or 0/0"},
      {Probe::ties, "repeated maxima are miscounted"},
      {Probe::spikes, "the maximum, or the rescaling after it changes, misses part of the row"},
      {Probe::long_rows, "a long sum is accumulated in too few bits, or is cut short"},
      {Probe::many_rows, "a sum over rows is accumulated in too few bits, or rows are skipped"},
      {Probe::masks, "masked entries: -inf minus -inf, or 0 times -inf"},
      {Probe::specials, "a NaN or an infinity leaks from one row to another, or is dropped"},
  }};
  for (const auto& [probe, cause] : causes) {
    if (!among(failed, probe)) continue;
    finding.cause = cause;
    if (probe == Probe::masks || probe == Probe::specials) finding.assumption = "finite=true";
    if (probe == Probe::long_rows && finding.smallest_shape)
      finding.assumption = fmt::format("max_cols={}", finding.smallest_shape->back() / 2);
    return;
  }
}

// For a fault that shows at some sizes or addresses only. False if experiments find no such pattern.
bool explain_call(Finding& finding, const Diagnosis& diagnosis) {
  const Trial& trial = diagnosis.evidence.witness.trial;
  const Problem& problem = diagnosis.problem;
  if (trial.gap > 0) {
    finding.cause = "an index or a size is held in 32 bits";
  } else if (!trial.strides.empty()) {
    finding.cause = "strides are ignored, or taken from another operand";
  } else if (problem.form != problem.op.form) {
    finding.cause = "a broadcast operand is misread, or its gradient is not summed back";
  } else if (!trial.shape.empty() && element_count(trial.shape) == 0) {
    finding.cause = "an empty input is not handled";
  }
  if (!finding.cause.empty() || diagnosis.experiment == nullptr || trial.shape.empty())
    return !finding.cause.empty();

  Experiment& experiment = *diagnosis.experiment;
  if (trial.position != Position::aligned && finding.symptom != Symptom::out_of_bounds &&
      !experiment.at(trial.shape, Position::aligned)) {
    finding.cause = "loads or stores that need more alignment than an element's";
    finding.assumption = "align=64";
    return true;
  }
  const size_t axis = problem.form == Form::rowwise
                          ? row_axis(problem.op, problem.attributes, trial.shape.size())
                          : trial.shape.size() - 1;
  const int64_t length = trial.shape[axis];
  for (int64_t multiple = 2; multiple <= 256; multiple *= 2) {
    const bool excuses =
        length % multiple != 0 && std::ranges::none_of(std::array{0, 1, 2, 5}, [&](int more) {
          Extents shape = trial.shape;
          shape[axis] = (length / multiple + 1 + more) * multiple;
          return experiment.at(shape).has_value();
        });
    if (!excuses) continue;
    finding.cause = fmt::format("the tail is mishandled when the length is not a multiple of {}", multiple);
    finding.assumption = fmt::format("multiple={}", multiple);
    return true;
  }
  if (length <= 64 || among(diagnosis.evidence.probes, Probe::ordinary) ||
      (problem.form == Form::rowwise && diagnosis.evidence.witness.job.probe != Probe::sizes &&
       finding.symptom == Symptom::wrong_value))
    return false;
  finding.cause = "a fixed-size buffer, or a limit on the grid or on the work split";
  if (problem.form == Form::rowwise) finding.assumption = fmt::format("max_cols={}", length - 1);
  return true;
}

}  // namespace

void explain(Finding& finding, const Diagnosis& diagnosis) {
  const Problem& problem = diagnosis.problem;
  const Witness& witness = diagnosis.evidence.witness;
  const bool elementwise = problem.form == Form::elementwise;
  const bool one_input = elementwise && problem.op.inputs.size() == 1;
  switch (finding.symptom) {
    case Symptom::wrong_value: {
      const bool about_values =
          elementwise ? diagnosis.evidence.in_plain_trial || witness.job.probe == Probe::specials
                      : witness.trial.plain && witness.job.probe != Probe::sizes;
      if (!about_values && explain_call(finding, diagnosis)) break;
      if (!elementwise) explain_rows(finding, diagnosis);
      if (elementwise && about_values) explain_values(finding, diagnosis);
      if (finding.cause.empty() && !about_values)
        finding.cause =
            "the result depends on the size or on the element's place: a tail, a block's edge or a race";
      break;
    }
    case Symptom::crash:
    case Symptom::hang:
    case Symptom::error:
    case Symptom::out_of_bounds:
    case Symptom::unwritten: explain_call(finding, diagnosis); break;
    case Symptom::input_modified:
      finding.assumption = "overwrites=" + witness.detail;
      finding.cause = witness.detail + " is used as scratch space";
      break;
    case Symptom::aliasing:
      finding.cause = "an input is read again after the output that shares its memory was written";
      break;
    case Symptom::race: finding.cause = "a data race, or a read of uninitialised memory"; break;
    case Symptom::swallowed_nan: {
      const bool from_nan = over_numbers(finding.ranges).empty();
      finding.cause = from_nan ? "a comparison, fmax or fmin drops the NaN"
                               : "an input outside the op's domain is clamped into it";
      finding.assumption = one_input ? range_that_excuses(finding.ranges) : "finite=true";
      if (among(diagnosis.evidence.probes, Probe::cotangents)) finding.assumption = "finite=true";
      break;
    }
    case Symptom::kink:
      finding.cause =
          "a comparison's threshold is handled apart: sign(0) is 0, or a tie is counted twice or not at all";
      break;
    case Symptom::bias:
      finding.cause = "a conversion to 16 bits that truncates, or a constant that is slightly off";
      break;
    case Symptom::nan_at_infinity: finding.assumption = "finite=true"; break;
    case Symptom::huge_inputs:
      finding.cause = "an intermediate overflows or underflows";
      finding.assumption = one_input ? range_that_excuses(finding.ranges) : "range=-1e12:1e12";
      break;
    case Symptom::floor:
      finding.cause = "a tail is flushed to 0, or is the difference of two numbers near 1";
      break;
    case Symptom::rounded:
      finding.assumption = fmt::format("intermediates={}", name_of(problem.dtype));
      break;
    case Symptom::varies:
      finding.cause = "atomic additions, or a sum whose order depends on the threads";
      break;
    default: break;
  }
}

}  // namespace prim
