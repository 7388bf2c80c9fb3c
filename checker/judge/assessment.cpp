#include "prim/checker/judge/assessment.h"

#include <algorithm>
#include <cmath>

#include "prim/checker/bounds/radius.h"
#include "prim/checker/row_places.h"

namespace prim {
namespace {

constexpr double cap_roundoffs = 4;
// For each element, the largest value_at() in its row. With no axis, all the elements count as one row.
template <class ValueAt>
std::vector<Wide> row_maxima(const Extents& shape, std::optional<size_t> axis, ValueAt value_at) {
  Extents strides = axis ? row_major_strides(shape) : Extents::filled(shape.size(), 0);
  if (axis) strides[*axis] = 0;
  std::vector<Wide> peaks(element_count(shape), 0);
  int64_t i = 0;
  for_each_offset(shape, strides, [&](int64_t row) { peaks[row] = std::max(peaks[row], value_at(i++)); });
  i = 0;
  for_each_offset(shape, strides, [&](int64_t row) { peaks[i++] = peaks[row]; });
  return peaks;
}

// A product of matrices makes NaN of an infinite radius beside a zero.
Wide unbounded_if_nan(Wide radius) { return std::isnan(radius) ? HUGE_VAL : radius; }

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

bool Assessment::is_finite() {
  if (!finite_) finite_ = std::ranges::all_of(inputs_[0].values(), [](double x) { return std::isfinite(x); });
  return *finite_;
}

// Whether the element's row has no NaN, but an infinity that makes the rule inf - inf or inf / inf. How far
// that NaN spreads along the row depends on the algorithm. A mask that leaves something showing is not such.
bool Assessment::spoilt_by_infinity(size_t output, int64_t index) {
  constexpr Wide by_infinity = 1;
  constexpr Wide by_nan = 2;
  if (problem_.form != Form::rowwise || is_finite()) return false;
  const Extents& shape = inputs_[0].sizes;
  const RowPlaces rows(problem_, shape);
  const bool reduces = reduces_rows(problem_);
  if (spoilt_.empty()) {
    const bool one_a_row = problem_.order == 0 ? reduces : inputs_[problem_.op.inputs.size()].sizes != shape;
    spoilt_ = row_maxima(shape, row_axis(problem_.op, problem_.attributes, shape.size()), [&](int64_t i) {
      return std::isnan(input(0, i))
                 ? by_nan
                 : (std::isnan(get(Quantity::forward, 0, one_a_row ? rows.row_of(i) : i)) ? by_infinity : 0);
    });
  }
  return problem_.outputs[output].per_column ? std::ranges::find(spoilt_, by_infinity) != spoilt_.end()
                                             : spoilt_[reduces ? rows.first_of(index) : index] == by_infinity;
}

Wide Assessment::radius(size_t output, int64_t index) {
  const FloatFormat& format = format_of(compute_type(problem_.dtype));
  const Wide u = format.unit_roundoff;
  const Wide size = std::abs(get(Quantity::value, output, index));
  // The worst case of a long graph is far the larger, so it is not computed as well.
  const bool statistical = problem_.excerpt && circumstances_.independent;
  Wide radius = get(statistical ? Quantity::statistical : Quantity::radius, output, index);
  if (problem_.op.form == Form::general) {
    radius = unbounded_if_nan(radius);
  } else if (problem_.form == Form::elementwise) {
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
  const Wide declared =
      problem_.assumptions.target ? std::fmax(get(Quantity::declared, output, index), 0) : 0;
  const Wide spread = radii_allowed * radius(output, index) + declared;
  const Wide allowed = spread + wide_ulp(stored, std::abs(exact) + spread) / 2;
  return problem_.assumptions.intermediates
             ? allowed + rounding_radii_allowed * rounding_radius(output, index)
             : allowed;
}

Wide Assessment::rounding_radius(size_t output, int64_t index) {
  const auto type = problem_.rounding_type();
  if (!type) return 0;
  if (problem_.excerpt) {
    return unbounded_if_nan(
        get(circumstances_.independent ? Quantity::rounded : Quantity::rounded_worst, output, index));
  }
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
  // One number a row is a logarithm, whose error is absolute near 0.
  if (reduces_rows(problem_)) {
    const Wide size = std::abs(get(Quantity::value, output, index));
    return std::isfinite(size) ? std::max<Wide>(size, 1) : 0;
  }
  if (row_peaks_.empty()) {
    std::vector<Extents> sizes;
    for (const Tensor& tensor : inputs_) sizes.push_back(tensor.sizes);
    for (const Extents& shape : problem_.output_sizes(sizes)) {
      const size_t place = row_peaks_.size();
      std::optional<size_t> axis;
      if (problem_.form == Form::rowwise && !problem_.outputs[place].per_column)
        axis = row_axis(problem_.op, problem_.attributes, shape.size());
      if (problem_.excerpt && !shape.empty()) axis = shape.size() - 1;
      row_peaks_.push_back(row_maxima(shape, axis, [&](int64_t i) {
        const Wide size = std::abs(get(Quantity::value, place, i));
        return std::isfinite(size) ? size : 0;
      }));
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

}  // namespace prim
