// Fused layer_norm, rms_norm and l2_normalize.
#pragma once

#include <cmath>

#include "prim/kernels/ops/row_op.h"

namespace prim::ops {

// A sum of squares from here up cannot have been harmed by underflow.
template <class V>
inline constexpr double least_trusted = FormatOf<V>::smallest_normal / FormatOf<V>::epsilon;

template <class V>
PRIM_INLINE bool is_in_range(V squares) {
  return !any(!((squares >= least_trusted<V>)&(squares < infinity)));
}

// The power of 2 that brings the row's largest magnitude, or `least` if that is more, near 1.
template <class Row, class V = typename Row::Lane>
PRIM_INLINE V unit_for(Row& row, double least) {
  using F = FormatOf<V>;
  const V largest = at_least(row.max([](auto at) PRIM_LAMBDA { return abs(at.x); }), V(least));
  return power_of_two(-clamp(split(largest).exponent, 1 - F::bias, F::bias - 1));
}

// Takes a row to unit variance, and to zero mean if `centred`.
template <class V, bool centred>
struct Standardiser {
  V unit = 1;  // a power of 2 that brings the row into range
  V mean = 0, mean_error = 0;
  V inverse_deviation = 0;

  PRIM_INLINE V operator()(V x) const {
    return (centred ? mul_add(x, unit, -mean) - mean_error : x * unit) * inverse_deviation;
  }

  // A gradient over the deviation of the row as it was given.
  PRIM_INLINE V over_deviation(V gradient) const { return gradient * inverse_deviation * unit; }

  // The variance of the row times `unit`. The second pass also finds what rounding did to the mean.
  template <class Row>
  PRIM_INLINE V measure(Row& row) {
    if constexpr (centred) {
      mean = row.sum([&](auto at) PRIM_LAMBDA { return at.x * unit; }) / row.length();
      const Pair<V> sums = row.sum([&](auto at) PRIM_LAMBDA {
        const V deviation = mul_add(at.x, unit, -mean);
        return Pair<V>{deviation, deviation * deviation};
      });
      mean_error = sums.first / row.length();
      const V variance = sums.second / row.length() - mean_error * mean_error;
      return select(variance < 0, variance * 0, variance);  // -inf, from an overflow, must not pass for 0
    } else {
      return row.sum([&](auto at) PRIM_LAMBDA { return at.x * unit * (at.x * unit); }) / row.length();
    }
  }
};

template <bool centred>
struct Norm : RowOp {
  static constexpr auto name = centred ? "layer_norm" : "rms_norm";
  static constexpr RowForm form{.parameters = centred ? 2 : 1};
  double eps, root_eps;
  explicit Norm(const Attributes& attributes) : eps(attributes.number("eps")), root_eps(std::sqrt(eps)) {}

  template <class Row>
  PRIM_INLINE void forward(Row& row) const {
    const auto standard = standardise(row);
    row.write([&](auto at) PRIM_LAMBDA {
      return centred ? mul_add(standard(at.x), at.weight, at.bias) : standard(at.x) * at.weight;
    });
  }

  // With g = dy * weight and z the standardised row, dx = (g - mean(g) - z mean(g z)) / deviation.
  template <class Row, class V = typename Row::Lane>
  PRIM_INLINE void backward(Row& row) const {
    const auto z = standardise(row);
    V along = 0, level = 0;
    if constexpr (centred) {
      const Pair<V> sums = row.sum(
          [&](auto at) PRIM_LAMBDA { return Pair<V>{at.dy * at.weight * z(at.x), at.dy * at.weight}; });
      along = sums.first / row.length();
      level = sums.second / row.length();
      row.accumulate([&](auto at) PRIM_LAMBDA { return Pair<V>{at.dy * z(at.x), at.dy}; });
    } else {
      along = row.sum([&](auto at) PRIM_LAMBDA { return at.dy * at.weight * z(at.x); }) / row.length();
      row.accumulate([&](auto at) PRIM_LAMBDA { return at.dy * z(at.x); });
    }
    row.write([&](auto at) PRIM_LAMBDA {
      return z.over_deviation(mul_add(z(at.x), -along, at.dy * at.weight - level));
    });
  }

 private:
  template <class Row, class V = typename Row::Lane>
  PRIM_INLINE Standardiser<V, centred> standardise(Row& row) const {
    Standardiser<V, centred> standard;
    V spread = standard.measure(row) + eps;
    if (!is_in_range(spread)) {
      standard.unit = unit_for(row, root_eps);
      const V root = standard.unit * root_eps;
      spread = standard.measure(row) + root * root;
      if (any(spread < least_trusted<V>)) {
        // Only a constant row is still this flat. Its deviation is eps's alone, which the unit would lose.
        const V constant = (standard.mean + standard.mean_error) / standard.unit;
        return {1, constant, 0, 1 / V(root_eps)};
      }
    }
    standard.inverse_deviation = 1 / sqrt(spread);
    return standard;
  }
};

struct L2Normalize : RowOp {
  static constexpr auto name = "l2_normalize";
  static constexpr RowForm form{.along_dim = true};
  double eps;
  explicit L2Normalize(const Attributes& attributes) : eps(attributes.number("eps")) {}

  template <class Row>
  PRIM_INLINE void forward(Row& row) const {
    const auto y = measure(row).scaling;
    row.write([&](auto at) PRIM_LAMBDA { return y(at.x); });
  }

  // dx = (dy - y sum(dy y)) / length, or dy / eps for a row that is shorter than eps.
  template <class Row, class V = typename Row::Lane>
  PRIM_INLINE void backward(Row& row) const {
    const Measure<V> measured = measure(row);
    const auto y = measured.scaling;
    const V along = measured.is_short ? V(0) : row.sum([&](auto at) PRIM_LAMBDA { return at.dy * y(at.x); });
    row.write([&](auto at) PRIM_LAMBDA { return y.over_deviation(mul_add(y(at.x), -along, at.dy)); });
  }

 private:
  template <class V>
  struct Measure {
    Standardiser<V, false> scaling;
    bool is_short;
  };

  template <class Row, class V = typename Row::Lane>
  PRIM_INLINE Measure<V> measure(Row& row) const {
    V unit = 1;
    V squares = row.sum([](auto at) PRIM_LAMBDA { return at.x * at.x; });
    if (!is_in_range(squares)) {
      unit = unit_for(row, eps);
      squares = row.sum([&](auto at) PRIM_LAMBDA { return at.x * unit * (at.x * unit); });
    }
    const V length = sqrt(squares), least = unit * eps;
    return {{unit, 0, 0, 1 / at_least(length, least)}, any(length < least)};
  }
};

using Norms = List<Norm<true>, Norm<false>, L2Normalize>;

}  // namespace prim::ops
