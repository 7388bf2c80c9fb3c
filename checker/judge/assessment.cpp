#include "prim/checker/judge/assessment.h"

#include <algorithm>
#include <cmath>

#include "prim/checker/bounds/radius.h"

namespace prim {
namespace {

constexpr double floor_roundoffs = 16;
constexpr double cap_roundoffs = 4;
constexpr double rounding_radii_allowed = 2.5;
constexpr double huge_from = 0x1p40;
constexpr int most_bits = 4096;
// MPFR takes microseconds a value, so a second opinion on more than this many is not sought.
constexpr int64_t most_precise_elements = 1 << 14;

Wide wide_ulp(DType dtype, Wide value) { return ulp(dtype, static_cast<double>(value)); }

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

}  // namespace

Wide error_of(DType dtype, double got, Wide exact) {
  if (got == exact) return 0;
  if (!std::isinf(got)) return std::abs(got - exact);
  const Wide overflow = format_of(dtype).largest + wide_ulp(dtype, got) / 2;
  return std::max<Wide>(overflow - (got > 0 ? exact : -exact), 0);
}

bool measures_by_scale(const Problem& problem) {
  return problem.form != Form::elementwise ||
         (problem.order > 0 && problem.op.contract.floor == Floor::activation);
}

Assessment::Assessment(const Problem& problem, std::vector<Tensor> inputs, Circumstances circumstances,
                       int bits, int bound_bits)
    : problem_(problem),
      inputs_(std::move(inputs)),
      circumstances_(circumstances),
      bits_(bits),
      bound_bits_(bound_bits) {}

double Assessment::input(size_t port, int64_t index) const {
  return load_element(inputs_[port].dtype, inputs_[port].address(index));
}

Wide Assessment::get(Quantity quantity, size_t output, int64_t index) {
  auto& outputs = quantities_[static_cast<size_t>(quantity)];
  if (outputs.empty()) {
    Reference reference(problem_.graph(quantity), quantity == Quantity::value ? bits_ : bound_bits_);
    reference.run(inputs_);
    for (size_t i = 0; i < reference.output_count(); ++i) outputs.push_back(reference.output(i));
    if (quantity == Quantity::value) overflowed_ = reference.overflowed();
  }
  return outputs[output][index];
}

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

Wide Assessment::radius(size_t output, int64_t index) {
  const FloatFormat& format = format_of(compute_type(problem_.dtype));
  const Wide u = format.unit_roundoff;
  const Wide size = std::abs(get(Quantity::value, output, index));
  Wide radius = get(Quantity::radius, output, index);
  if (problem_.form == Form::elementwise) {
    // An unstable rule must not excuse its own fault, nor a very stable one ask for more than the op can
    // give.
    const Wide conditioning = get(Quantity::conditioning, output, index);
    radius = std::fmin(radius,
                       cap_roundoffs * u * (size + conditioning) + get(Quantity::underflow, output, index));
    if (!problem_.op.contract.exact_inputs) radius = std::max(radius, u * conditioning / 4);
  } else if (circumstances_.independent) {
    radius = std::fmin(radius, get(Quantity::statistical, output, index));
  }
  return std::max(radius, u * size + Wide{format.smallest_subnormal} / 2) * circumstances_.slack;
}

Wide Assessment::allowance(size_t output, int64_t index) {
  const DType stored = problem_.outputs[output].dtype;
  const Wide exact = get(Quantity::value, output, index);
  if (!is_float(stored) || !std::isfinite(exact)) return 0;
  // The last rounding is not multiplied: 16 half-units of bf16 would let a 6% error pass.
  const Wide spread = radii_allowed * radius(output, index);
  const Wide allowed = spread + wide_ulp(stored, std::abs(exact) + spread) / 2;
  return problem_.assumptions.intermediates
             ? allowed + rounding_radii_allowed * rounding_radius(output, index)
             : allowed;
}

Wide Assessment::rounding_radius(size_t output, int64_t index) {
  const auto type = problem_.rounding_type();
  if (!type) return 0;
  const Wide u = format_of(*type).unit_roundoff;
  Wide radius = get(Quantity::rounded, output, index) * circumstances_.slack;
  if (problem_.form == Form::elementwise) {
    const Wide conditioned =
        std::abs(get(Quantity::value, output, index)) + get(Quantity::conditioning, output, index);
    radius = std::fmin(
        radius, cap_roundoffs * u * conditioned + format_of(*type).smallest_normal * scale(output, index));
  }
  return problem_.op.contract.floor == Floor::activation ? radius + u * scale(output, index) : radius;
}

// The size against which an absolute error counts as small.
Wide Assessment::scale(size_t output, int64_t index) {
  if (problem_.form == Form::elementwise) {
    return elementwise_scale(problem_, [&](size_t port) { return input(port, index); });
  }
  if (row_peaks_.empty()) {
    std::vector<Extents> sizes;
    for (const Tensor& tensor : inputs_) sizes.push_back(tensor.sizes);
    for (const Extents& shape : problem_.output_sizes(sizes)) {
      const size_t place = row_peaks_.size();
      // The elements of one row share a slot. A result that has no rows counts as one.
      Extents strides = Extents::filled(shape.size(), 0);
      if (problem_.form == Form::rowwise && !problem_.outputs[place].per_column) {
        strides = row_major_strides(shape);
        strides[row_axis(problem_.op, problem_.attributes, shape.size())] = 0;
      }
      std::vector<Wide> peaks(element_count(shape), 0);
      int64_t i = 0;
      for_each_offset(shape, strides, [&](int64_t row) {
        const Wide size = std::abs(get(Quantity::value, place, i++));
        if (std::isfinite(size)) peaks[row] = std::max(peaks[row], size);
      });
      i = 0;
      for_each_offset(shape, strides, [&](int64_t row) { peaks[i++] = peaks[row]; });
      row_peaks_.push_back(std::move(peaks));
    }
  }
  return row_peaks_[output][index];
}

Wide Assessment::unit(size_t output, int64_t index) {
  const DType stored = problem_.outputs[output].dtype;
  if (!is_float(stored)) return 1;
  const Wide size = std::abs(get(Quantity::value, output, index));
  return wide_ulp(stored, std::max(size, measures_by_scale(problem_) ? scale(output, index) : 0));
}

std::pair<Wide, Wide> Assessment::sides(size_t output, int64_t index) {
  if (sides_.empty()) {
    // The short step finds the one-sided limits; the long one leaves the zone where a comparison is
    // undecided.
    const double zone = undecided_zone(problem_.dtype);
    const double least = problem_.dtype == DType::f64 ? 0x1p-1060 : 0x1p-140;
    for (size_t port = 0; port < problem_.op.inputs.size(); ++port) {
      for (const double step : {-zone, -0x1p-52, 0x1p-52, zone}) {
        std::vector<Tensor> moved = inputs_;
        moved[port] = changed(moved[port],
                              [&](double x) { return x + std::abs(x) * step + std::copysign(least, step); });
        sides_.emplace_back(problem_, std::move(moved), circumstances_, bits_);
      }
    }
  }
  Wide low = get(Quantity::value, output, index);
  Wide high = low;
  for (Assessment& side : sides_) {
    low = std::fmin(low, side.get(Quantity::value, output, index));
    high = std::fmax(high, side.get(Quantity::value, output, index));
  }
  return {low, high};
}

bool Assessment::is_flush(size_t output, int64_t index, double got, const Ruling& ruling) {
  const double normal = format_of(problem_.dtype).smallest_normal;
  if (got == 0 && std::abs(ruling.exact) < normal + ruling.allowed) return true;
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
  if (!is_float(stored)) return Symptom::wrong_value;
  const bool elementwise = problem_.form == Form::elementwise;
  const Floor floor = problem_.op.contract.floor;
  if (std::isnan(got) && floor == Floor::activation &&
      any_input(index, 0, [](double x) { return std::isinf(x); })) {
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
  if (elementwise && get(Quantity::undecided, 0, index) != 0) {
    const auto [low, high] = sides(output, index);
    const Wide nearest = std::clamp<Wide>(got, low, high);
    // The far side's value was taken a little way off, and is itself rounded.
    const Wide rounding = std::abs(nearest) * radii_allowed * format_of(compute_type(stored)).unit_roundoff +
                          2 * undecided_zone(stored) * get(Quantity::conditioning, output, index);
    error = error_of(stored, got, nearest) -
            (std::isfinite(nearest) ? rounding + wide_ulp(stored, nearest) / 2 : 0);
    if (error <= ruling.allowed) return std::nullopt;
    at_kink = problem_.order > 0 && std::isfinite(got);
  }
  if (is_flush(output, index, got, ruling)) return Symptom::flushed;
  if (std::isfinite(error)) {
    const Wide floor_unit = floor_roundoffs * format_of(compute_type(stored)).unit_roundoff;
    const Wide lenient =
        ruling.allowed + (floor == Floor::none ? 0 : radii_allowed * floor_unit * scale(output, index));
    if (error <= lenient) return Symptom::floor;
    if (!problem_.assumptions.intermediates &&
        error <= lenient + rounding_radii_allowed * rounding_radius(output, index)) {
      return Symptom::rounded;
    }
  }
  if (circumstances_.extreme ||
      any_input(index, 0, [](double x) { return std::isfinite(x) && std::abs(x) > huge_from; })) {
    return Symptom::huge_inputs;
  }
  return at_kink ? Symptom::kink : Symptom::wrong_value;
}

// Settles the elements at which the op has no value or no gradient.
bool Assessment::excuses_nan(size_t output, int64_t index, double got, Ruling& ruling) {
  const auto not_finite = [](double x) { return !std::isfinite(x); };
  const auto nan = [](double x) { return std::isnan(x); };
  if (problem_.order > 0) {
    if (problem_.form == Form::elementwise) {
      ruling.anything_goes =
          any_input(index, 0, not_finite) || (std::isnan(get(Quantity::forward, 0, index)) && !overflowed_);
    } else {
      const bool beside_input = inputs_[output].sizes == inputs_[0].sizes && problem_.form == Form::rowwise;
      ruling.anything_goes = std::isnan(ruling.exact) || (beside_input && not_finite(input(output, index)));
    }
    if (ruling.anything_goes) return true;
    // A zero slope may stop a NaN cotangent by a select, or let it through by a product.
    if (any_input(index, problem_.order, nan) && (std::isnan(got) || got == 0)) return true;
  }
  if (!std::isnan(ruling.exact)) return false;
  if (std::isnan(got)) return true;

  // A rule that is 0 * inf at an infinite input, or that overflows MPFR, says nothing of the true value. Nor
  // does a gradient formula that is 0 / 0.
  const bool may_have_limit = !problem_.op.listed || problem_.op.contract.floor == Floor::activation;
  const bool from_nan = any_input(index, problem_.order, nan);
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
    if (got == 0 && rounds_to_zero && std::signbit(got) != std::signbit(ruling.exact))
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
    if (inputs_[0].count() > most_precise_elements) {
      Ruling ruling = rule(output, index, got, under_contract);
      if (ruling.doubtful && !std::isinf(ruling.exact)) ruling = {.judged = false};
      return ruling;
    }
    if (!precise_)
      precise_ = std::make_unique<Assessment>(problem_, inputs_, circumstances_, mpfr_bits, mpfr_bits);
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
