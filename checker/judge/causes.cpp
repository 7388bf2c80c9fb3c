#include "prim/checker/judge/causes.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace prim {
namespace {

constexpr int64_t widest_block = 256;

// For a fault that goes with where the operands lie, or with having none. False if it does not.
bool explain_layout(Finding& finding, const Diagnosis& diagnosis) {
  const Trial& trial = diagnosis.evidence.witness.trial;
  if (trial.gap > 0) {
    finding.cause = "an index or a size is held in 32 bits";
  } else if (!trial.strides.empty()) {
    finding.cause = "strides are ignored, or taken from another operand";
  } else if (diagnosis.problem.form != diagnosis.problem.op.form) {
    finding.cause = "a broadcast operand is misread, or its gradient is not summed back";
  } else if (element_count(trial.shape) == 0) {
    finding.cause = "an empty input is not handled";
  } else if (trial.shape.empty()) {
    finding.cause = "a tensor of rank 0 is not handled";
  } else if (trial.position != Position::aligned && finding.symptom != Symptom::out_of_bounds &&
             diagnosis.experiment != nullptr && !diagnosis.experiment->at(trial.shape, Position::aligned)) {
    finding.cause = trial.shifted_alone ? "the operands are taken to share one alignment"
                                        : "loads or stores that need more alignment than an element's";
    finding.assumption = "align=64";
  }
  return !finding.cause.empty();
}

// For a fault that spares the multiples of some power of two.
bool explain_tail(Finding& finding, const Diagnosis& diagnosis) {
  // A fault that needs a particular row shows in one row of many.
  constexpr int64_t rows_tried = 32;
  const Problem& problem = diagnosis.problem;
  if (diagnosis.experiment == nullptr) return false;
  Extents shape = diagnosis.evidence.witness.trial.shape;
  const size_t axis = long_axis(problem, shape);
  const int64_t length = shape[axis];
  if (problem.form == Form::rowwise && length <= 2 * widest_block)
    shape[axis == 0 ? 1 : 0] = std::max(shape[axis == 0 ? 1 : 0], rows_tried);
  const auto fails_at = [&](int64_t other) {
    shape[axis] = other;
    return diagnosis.experiment->at(shape).has_value();
  };
  for (int64_t multiple = 2 * diagnosis.evidence.roundest; multiple <= widest_block; multiple *= 2) {
    const auto fails_further = [&](int64_t from) {
      return std::ranges::any_of(std::array{1, 2, 3, 6},
                                 [&](int more) { return fails_at(from + more * multiple); });
    };
    if (fails_further(length / multiple * multiple)) continue;
    // The error of a wrong formula may fade as rows grow longer.
    const bool may_fade = problem.form == Form::rowwise && finding.symptom == Symptom::wrong_value;
    if (fails_further(length)) {
      finding.cause = fmt::format("the tail is mishandled when the length is not a multiple of {}", multiple);
    } else if (length < multiple && (multiple == 2 || !may_fade)) {
      finding.cause = multiple == 2 ? "a length of one element is mishandled"
                                    : fmt::format("lengths below {} are mishandled", multiple);
    } else {
      return false;
    }
    finding.assumption = fmt::format("multiple={}", multiple);
    return true;
  }
  return false;
}

// For a fault that starts at some length.
bool explain_limit(Finding& finding, const Diagnosis& diagnosis) {
  const Problem& problem = diagnosis.problem;
  Extents shape = diagnosis.evidence.witness.trial.shape;
  const int64_t length = length_of(problem, shape);
  if (diagnosis.experiment == nullptr || std::min(length, diagnosis.evidence.shortest) <= 64) return false;
  finding.cause = "a fixed-size buffer, or a limit on the grid or on the work split";
  if (problem.form != Form::rowwise) return true;
  int64_t most = shape[long_axis(problem, shape)] = std::min(length, diagnosis.evidence.shortest) - 1;
  if (diagnosis.experiment->at(shape))
    most = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(most)));
  finding.assumption = fmt::format("max_cols={}", most);
  return true;
}

bool explain_call(Finding& finding, const Diagnosis& diagnosis) {
  return explain_layout(finding, diagnosis) || explain_tail(finding, diagnosis) ||
         explain_limit(finding, diagnosis);
}

void explain_wrong_value(Finding& finding, const Diagnosis& diagnosis) {
  const Witness& witness = diagnosis.evidence.witness;
  if (diagnosis.problem.form == Form::elementwise) {
    if (diagnosis.evidence.in_plain_trial || witness.job.probe == Probe::specials)
      explain_values(finding, diagnosis);
    if (!finding.cause.empty() || (!finding.ranges.empty() && diagnosis.evidence.in_plain_trial)) return;
    if (explain_call(finding, diagnosis)) return;
  } else {
    const bool by_layout = !witness.trial.plain || diagnosis.problem.form != diagnosis.problem.op.form ||
                           element_count(witness.trial.shape) == 0;
    if ((by_layout && explain_layout(finding, diagnosis)) || explain_tail(finding, diagnosis)) return;
    // Random rows of a wide type lose nothing to their length, so one that fails by it has met a limit.
    const bool on_random_rows = witness.job.probe == Probe::sizes && size_of(diagnosis.problem.dtype) > 2;
    if (on_random_rows && explain_limit(finding, diagnosis)) return;
    explain_rows(finding, diagnosis);
  }
  if (finding.cause.empty())
    finding.cause =
        "the result depends on the size or on the element's place: a tail, a block's edge or a race";
}

void explain_swallowed_nan(Finding& finding, const Diagnosis& diagnosis) {
  const bool out_of_domain =
      std::ranges::any_of(finding.ranges, [](const Range& range) { return !std::isnan(range.low); });
  finding.cause = out_of_domain ? "an input outside the op's domain is clamped or folded into it"
                                : "a comparison, fmax or fmin drops the NaN";
  if (!out_of_domain) {
    finding.assumption = "finite=true";
  } else if (diagnosis.problem.op.inputs.size() == 1) {
    finding.assumption = range_that_excuses(finding, diagnosis.problem);
  }
}

}  // namespace

void explain(Finding& finding, const Diagnosis& diagnosis) {
  const Problem& problem = diagnosis.problem;
  const Witness& witness = diagnosis.evidence.witness;
  const bool one_input = problem.form == Form::elementwise && problem.op.inputs.size() == 1;
  switch (finding.symptom) {
    case Symptom::wrong_value: explain_wrong_value(finding, diagnosis); break;
    case Symptom::crash:
    case Symptom::error:
    case Symptom::out_of_bounds: explain_call(finding, diagnosis); break;
    case Symptom::hang:
      if (!explain_layout(finding, diagnosis) && !diagnosis.failed(Probe::sizes))
        finding.cause = "a loop that some value, such as an infinity or a NaN, never leaves; or a deadlock";
      break;
    case Symptom::unwritten:
      if (!explain_call(finding, diagnosis))
        finding.cause = "the output is taken to arrive holding zeros, or part of it is skipped";
      break;
    case Symptom::input_modified:
      finding.assumption = "overwrites=" + witness.detail;
      finding.cause = witness.detail + " is used as scratch space";
      break;
    case Symptom::aliasing:
      finding.cause = "an input is read again after the output that shares its memory was written";
      break;
    case Symptom::race:
      finding.cause = "a data race, a read of uninitialised memory, or state kept from an earlier call";
      break;
    case Symptom::swallowed_nan: explain_swallowed_nan(finding, diagnosis); break;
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
      finding.assumption = one_input ? range_that_excuses(finding, problem) : "range=-1e12:1e12";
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
