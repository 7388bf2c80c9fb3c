// The part of an Assessment that decides: whether an element is right and, if not, how much that matters.
#include <algorithm>
#include <cmath>

#include "prim/checker/bounds/radius.h"
#include "prim/checker/judge/assessment.h"
#include "prim/checker/random.h"
#include "prim/checker/trace/draws.h"
#include "prim/primitives/primitive.h"

namespace prim {
namespace {

constexpr double huge_from = 0x1p40;
constexpr double tie_breaking_step = 0x1p-30;
constexpr int most_bits = 4096;
// MPFR takes microseconds a value, so a second opinion on more than this many is not sought.
constexpr int64_t most_precise_elements = 1 << 14;
constexpr double most_precise_cost = 1 << 21;

// How far from a threshold, relative to it, an input may be and its comparison still be undecided.
double undecided_zone(DType dtype) {
  return std::max(128 * format_of(compute_type(dtype)).unit_roundoff, 4 * format_of(dtype).unit_roundoff);
}

template <class Change>
Tensor changed(const Tensor& tensor, Change change) {
  std::vector<double> values = tensor.values();
  if (is_float(tensor.dtype)) std::ranges::transform(values, values.begin(), change);
  return Tensor::of(DType::f64, tensor.sizes, values);
}

// As a + b * c does. If that underflows, the sign of its zero depends on whether the product was rounded
// first.
bool may_add_to_a_product(const Problem& problem) {
  return problem.op.inputs.size() > 2 &&
         std::ranges::any_of(problem.graph(Quantity::value)->nodes, [](const Node& node) {
           return is(*node.op, Primitive::add) || is(*node.op, Primitive::sub);
         });
}

// As digamma's at -1. No sign of a zero says which side is meant, so either infinity or a NaN is a
// convention.
bool is_pole_of_both_signs(Assessment& at, size_t output, int64_t index) {
  const double x = at.input(0, index);
  if (at.problem().inputs.size() != 1 || x == 0 || !std::isfinite(x)) return false;
  const auto [low, high] = std::minmax({at.neighbours()[1].get(Quantity::value, output, index),
                                        at.neighbours()[2].get(Quantity::value, output, index)});
  return low < -0x1p20 && high > 0x1p20;
}

}  // namespace

// For an elementwise problem, the inputs at that element. Other problems mix elements, so none is singled
// out.
template <class Test>
bool Assessment::any_input(int64_t index, int highest_level, Test test) const {
  if (problem_.form != Form::elementwise) return false;
  for (size_t port = 0; port < inputs_.size(); ++port) {
    if (problem_.inputs[port].level <= highest_level && test(input(port, index))) return true;
  }
  return false;
}

bool Assessment::has_nan_input(int64_t index) const {
  return any_input(index, problem_.order, [](double x) { return std::isnan(x); });
}

std::vector<Assessment>& Assessment::neighbours() {
  if (!neighbours_.empty()) return neighbours_;
  // The short step finds the one-sided limits; the long one leaves the zone where a comparison is undecided.
  const bool elementwise = problem_.form == Form::elementwise;
  const double zone = elementwise ? undecided_zone(problem_.dtype) : tie_breaking_step;
  const double short_step = elementwise ? 0x1p-52 : zone / 2;
  const double least = problem_.dtype == DType::f64 ? 0x1p-1060 : 0x1p-140;
  for (size_t port = 0; port < problem_.op.inputs.size(); ++port) {
    for (const double step : {-zone, -short_step, short_step, zone}) {
      // Elements that are compared with each other must not all move alike.
      Random random(std::abs(step) == zone ? 0 : 1);
      std::vector<Tensor> moved = inputs_;
      moved[port] = changed(moved[port], [&](double x) {
        return x + (std::abs(x) * step + std::copysign(least, step)) * (elementwise ? 1 : random.normal());
      });
      neighbours_.emplace_back(problem_, std::move(moved), circumstances_, bits_);
    }
  }
  return neighbours_;
}

std::pair<Wide, Wide> Assessment::sides(size_t output, int64_t index) {
  Wide low = get(Quantity::value, output, index);
  Wide high = low;
  for (Assessment& side : neighbours()) {
    low = std::fmin(low, side.get(Quantity::value, output, index));
    high = std::fmax(high, side.get(Quantity::value, output, index));
  }
  return {low, high};
}

// A row op's radius covers its undecided comparisons; a tie for a reduction's maximum has to be looked for.
bool Assessment::is_undecided(size_t output, int64_t index) {
  if (problem_.form == Form::elementwise) return get(Quantity::undecided, 0, index) != 0;
  if (problem_.op.form != Form::general || problem_.excerpt || problem_.order != 1) return false;
  const auto [low, high] = sides(output, index);
  return high - low > std::max(std::abs(low), std::abs(high)) / 100;
}

// The gradient by one element of an input, with that element alone moved down and up.
std::pair<Wide, Wide> Assessment::one_sided_slopes(size_t output, int64_t index) {
  size_t port = 0;
  while ("d" + problem_.inputs[port].name != problem_.outputs[output].name) ++port;
  const auto slope = [&](double step) {
    std::vector<double> values = inputs_[port].values();
    values[index] += step * std::max(std::abs(values[index]), 1.0);
    std::vector<Tensor> moved = inputs_;
    moved[port] = Tensor::of(DType::f64, inputs_[port].sizes, values);
    return Assessment(problem_, std::move(moved), circumstances_, bits_).get(Quantity::value, output, index);
  };
  return std::minmax({slope(-tie_breaking_step), slope(tie_breaking_step)});
}

bool Assessment::is_flush(size_t output, int64_t index, double got, const Ruling& ruling) {
  const double normal = format_of(problem_.dtype).smallest_normal;
  if (got == 0 && std::abs(ruling.exact) < normal + ruling.allowed) return true;
  // A subnormal slope, or the saved result that it is made of, may be flushed before the cotangent scales it.
  if (got == 0 && problem_.order == 1 && std::abs(ruling.exact) < 0x1p30 * normal && normal < 0x1p-100) {
    const size_t cotangent = inputs_.size() - 1;
    const bool alone = problem_.form == Form::elementwise;
    for (int64_t i = alone ? index : 0; i < (alone ? index + 1 : inputs_[cotangent].count()); ++i) {
      if (std::abs(ruling.exact) < 2 * Wide{normal} * std::max(std::abs(input(cotangent, i)), 1.0))
        return true;
    }
  }
  const auto subnormal = [&](double x) { return x != 0 && std::abs(x) < normal; };
  if (problem_.form == Form::elementwise ? !any_input(index, problem_.order, subnormal)
                                         : !circumstances_.extreme)
    return false;
  if (!flushed_) {
    std::vector<Tensor> inputs;
    for (const Tensor& tensor : inputs_) {
      inputs.push_back(changed(tensor, [&](double x) { return subnormal(x) ? std::copysign(0.0, x) : x; }));
    }
    flushed_ = std::make_unique<Assessment>(problem_, std::move(inputs), Circumstances{}, bits_, bound_bits_);
  }
  const auto symptom = flushed_->rule(output, index, got, false).symptom;
  return !symptom || symptom == Symptom::zero_sign || symptom == Symptom::floor;
}

// Why an element is outside its allowance, the mildest reason that fits; nothing if it is right after all.
std::optional<Symptom> Assessment::explain(size_t output, int64_t index, double got, const Ruling& ruling) {
  const DType stored = problem_.outputs[output].dtype;
  if (!is_float(stored)) {
    // Only a decision on a computed value can be in doubt, such as isclose's on its tolerance.
    const bool in_doubt = get(Quantity::radius, output, index) != 0 ||
                          (problem_.excerpt && rounding_radius(output, index) != 0);
    return in_doubt ? std::nullopt : std::optional(Symptom::wrong_value);
  }
  const bool elementwise = problem_.form == Form::elementwise;
  const Floor floor = problem_.op.contract.floor;
  if (std::isnan(got) &&
      (floor == Floor::activation ? any_input(index, 0, [](double x) { return std::isinf(x); })
                                  : spoilt_by_infinity(output, index))) {
    return Symptom::nan_at_infinity;
  }
  // A gradient's slope may overflow a little before its product with the cotangent would.
  if (problem_.order > 0 && std::isinf(got) &&
      4 * ruling.exact * std::copysign(1.0, got) > format_of(stored).largest &&
      format_of(stored).largest > huge_from) {
    return std::nullopt;
  }

  Wide error = error_of(stored, got, ruling.exact);
  bool at_kink = false;
  if (is_undecided(output, index)) {
    const auto [low, high] = elementwise ? sides(output, index) : one_sided_slopes(output, index);
    const Wide nearest = std::clamp<Wide>(got, low, high);
    // The far side's value was taken a little way off, and is itself rounded.
    Wide conditioning = elementwise ? get(Quantity::conditioning, output, index) : 0;
    for (size_t side = 0; elementwise && side < neighbours().size(); ++side)
      conditioning = std::fmax(conditioning, neighbours()[side].get(Quantity::conditioning, output, index));
    const Wide rounding = std::abs(nearest) * radii_allowed * format_of(compute_type(stored)).unit_roundoff +
                          2 * undecided_zone(stored) * conditioning;
    error = error_of(stored, got, nearest) -
            (std::isfinite(nearest) ? rounding + wide_ulp(stored, nearest) / 2 : 0);
    if (error <= ruling.allowed) return std::nullopt;
    at_kink = problem_.order > 0 && std::isfinite(got);
  }
  if (is_flush(output, index, got, ruling)) return Symptom::flushed;
  if (std::isfinite(error)) {
    const Wide floor_unit = floor_roundoffs * format_of(compute_type(stored)).unit_roundoff;
    Wide lenient =
        ruling.allowed + (floor == Floor::none ? 0 : radii_allowed * floor_unit * scale(output, index));
    if (problem_.excerpt && error > lenient)
      lenient += radii_allowed * std::fmax(get(Quantity::floor, output, index), 0);
    if (error <= lenient) return Symptom::floor;
    // The gradient that is derived from a user's rule may cancel, which is no doing of the user's.
    if (elementwise && problem_.order > 0 && !problem_.op.listed &&
        error <= ruling.allowed + radii_allowed * get(Quantity::radius, output, index)) {
      return Symptom::floor;
    }
    if (!problem_.assumptions.intermediates &&
        error <= lenient + rounding_radii_allowed * rounding_radius(output, index)) {
      return Symptom::rounded;
    }
  }
  if (circumstances_.extreme || (circumstances_.hard && get(Quantity::excess, 0, 0) > 1) ||
      any_input(index, 0, [](double x) { return std::isfinite(x) && std::abs(x) > huge_from; })) {
    return Symptom::huge_inputs;
  }
  return at_kink ? Symptom::kink : Symptom::wrong_value;
}

bool Assessment::forward_has_nan() {
  if (!forward_has_nan_)
    forward_has_nan_ =
        spoilt_results(problem_, std::span(inputs_).first(problem_.op.inputs.size()), false) > 0;
  return *forward_has_nan_;
}

// A traced graph says nothing of the true value where it is not finite, except that a NaN must be passed on.
// How far a NaN result spreads through the gradients depends on the algorithm.
bool Assessment::excuses_nan_in_excerpt(double got, Ruling& ruling) {
  if (std::isfinite(ruling.exact) && (problem_.order == 0 || !std::isnan(got))) return false;
  if (std::isfinite(ruling.exact) && !forward_has_nan()) return false;
  if (std::isnan(ruling.exact) ? std::isnan(got) : got == ruling.exact) return true;
  ruling.judged = circumstances_.has_nan && std::isnan(ruling.exact);
  if (ruling.judged) ruling.symptom = Symptom::swallowed_nan;
  return true;
}

// Settles the elements at which the op has no value or no gradient.
bool Assessment::excuses_nan(size_t output, int64_t index, double got, Ruling& ruling) {
  if (problem_.excerpt) return excuses_nan_in_excerpt(got, ruling);
  const auto not_finite = [](double x) { return !std::isfinite(x); };
  if (problem_.order > 0) {
    if (problem_.form == Form::elementwise) {
      ruling.anything_goes =
          any_input(index, 0, not_finite) || (std::isnan(get(Quantity::forward, 0, index)) && !overflowed_);
      // At a pole, an infinite slope may have either sign.
      ruling.anything_goes =
          ruling.anything_goes ||
          (!std::isfinite(got) && std::isinf(get(Quantity::forward, 0, index)) && !overflowed_ &&
           any_input(index, 0, [](double x) { return x <= 0 && x > -256 && x == std::floor(x); }));
    } else {
      const bool beside_input = inputs_[output].sizes == inputs_[0].sizes && problem_.form == Form::rowwise;
      ruling.anything_goes = std::isnan(ruling.exact) || (beside_input && not_finite(input(output, index))) ||
                             (problem_.op.form == Form::general && !is_finite() && forward_has_nan());
    }
    if (ruling.anything_goes) return true;
    // A zero slope may stop a NaN cotangent by a select, or let it through by a product.
    if (has_nan_input(index) && (std::isnan(got) || got == 0)) return true;
  }
  if (!std::isnan(ruling.exact)) return false;
  if (std::isnan(got)) return true;
  // An online softmax gives 0 beside an infinity, and a guarded one for a row that is all masked.
  if ((got == 0 || std::isinf(got)) && spoilt_by_infinity(output, index)) return true;

  // A rule that is 0 * inf at an infinite input, or that overflows MPFR, says nothing of the true value. Nor
  // does a gradient formula that is 0 / 0.
  const bool may_have_limit = !problem_.op.listed || problem_.op.contract.floor == Floor::activation;
  const bool from_nan = has_nan_input(index);
  ruling.judged =
      from_nan || !(overflowed_ || problem_.order > 0 || (may_have_limit && any_input(index, 0, not_finite)));
  if (ruling.judged) {
    ruling.symptom = is_flush(output, index, got, ruling) ? Symptom::flushed : Symptom::swallowed_nan;
  }
  return true;
}

Ruling Assessment::rule(size_t output, int64_t index, double got, bool under_contract) {
  Ruling ruling{.exact = get(Quantity::value, output, index)};
  const bool elementwise = problem_.form == Form::elementwise;
  // Doubles overflow where MPFR does not.
  ruling.doubtful = bits_ == double_bits && !std::isfinite(ruling.exact) &&
                    !any_input(index, problem_.order, [](double x) { return !std::isfinite(x); });
  const bool both_not_finite = !std::isfinite(got) && !std::isfinite(ruling.exact);
  if (both_not_finite && elementwise && got != ruling.exact &&
      std::isnan(got) + std::isnan(ruling.exact) < 2 && is_pole_of_both_signs(*this, output, index))
    return ruling;
  if (excuses_nan(output, index, got, ruling)) return ruling;
  if (overflowed_ && std::isinf(ruling.exact) && got != ruling.exact && elementwise) {
    ruling.judged = false;
    return ruling;
  }

  const DType stored = problem_.outputs[output].dtype;
  ruling.allowed = allowance(output, index);
  const Wide error = is_float(stored) ? error_of(stored, got, ruling.exact) : std::abs(got - ruling.exact);
  if (!(error <= ruling.allowed)) {
    ruling.symptom = explain(output, index, got, ruling);
  } else if (elementwise && problem_.order == 0 && is_float(stored)) {
    const bool rounds_to_zero = std::abs(ruling.exact) <= Wide{format_of(stored).smallest_subnormal} / 2;
    if (got == 0 && rounds_to_zero && std::signbit(got) != std::signbit(ruling.exact) &&
        (ruling.exact == 0 || !may_add_to_a_product(problem_)))
      ruling.symptom = Symptom::zero_sign;
    if (under_contract && problem_.op.inputs.size() == 1 && error > 0 &&
        get(Quantity::undecided, 0, index) == 0) {
      const Wide condition = get(Quantity::conditioning, output, index) / std::abs(ruling.exact);
      const Wide promised = stored == compute_type(stored) ? problem_.op.contract.ulps + condition : 1;
      if (error > promised * wide_ulp(stored, ruling.exact)) {
        ruling.symptom = Symptom::contract;
        ruling.allowed = promised * wide_ulp(stored, ruling.exact);
      }
    }
  }
  if (elementwise && is_float(stored) && std::isfinite(ruling.exact)) {
    // The reference runs the same formula, so its own error is the radius scaled to its precision.
    const Wide own =
        std::ldexp(get(Quantity::radius, output, index), format_of(compute_type(stored)).digits - bits_);
    ruling.doubtful = !(radii_allowed * radii_allowed * own <= ruling.allowed) ||
                      !std::isfinite(ruling.allowed) || (stored == DType::f64 && bound_bits_ == double_bits);
  }
  return ruling;
}

Ruling Assessment::rule_precisely(size_t output, int64_t index, double got, bool under_contract) {
  if (problem_.form != Form::elementwise) {
    if (problem_.excerpt ? problem_.cost > most_precise_cost : inputs_[0].count() > most_precise_elements) {
      Ruling ruling = rule(output, index, got, under_contract);
      if (ruling.doubtful && !std::isinf(ruling.exact)) ruling = {.judged = false};
      return ruling;
    }
    if (!precise_)
      precise_ = std::make_unique<Assessment>(problem_, inputs_, circumstances_, mpfr_bits,
                                              problem_.excerpt ? double_bits : mpfr_bits);
    return precise_->rule(output, index, got, under_contract);
  }
  std::vector<Tensor> element;
  for (const Tensor& tensor : inputs_)
    element.push_back(Tensor::view(tensor.address(index), tensor.dtype, {1}));
  for (int bits = mpfr_bits;; bits = std::min(8 * bits, most_bits)) {
    const Ruling ruling =
        Assessment(problem_, element, circumstances_, bits, bits).rule(output, 0, got, under_contract);
    if (!ruling.doubtful || bits == most_bits) return ruling;
  }
}

}  // namespace prim
