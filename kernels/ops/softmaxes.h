// Fused softmax and log_softmax. A NaN, a +inf or a row of -inf makes the sum NaN, and so the whole row.
#pragma once

#include "prim/kernels/math/exponential.h"
#include "prim/kernels/math/logarithm.h"
#include "prim/kernels/ops/row_op.h"

namespace prim::ops {

struct AlongDim : RowOp<0> {
  int64_t axis;
  explicit AlongDim(const Attributes& attributes) : axis(attributes.integer("dim")) {}

  template <class Row>
  static PRIM_INLINE auto peak_of(Row& row) {
    return row.max([](auto at) PRIM_LAMBDA { return at.x; });
  }

  // The softmax, as a function of the element.
  template <class Row>
  static PRIM_INLINE auto probabilities(Row& row) {
    const auto peak = peak_of(row);
    const auto weight = row.keep([=](auto at) PRIM_LAMBDA { return exp_of_negative(at.x - peak); });
    const auto inverse = 1 / row.sum(weight);
    return [=](auto at) PRIM_LAMBDA { return weight(at) * inverse; };
  }
};

struct Softmax : AlongDim {
  static constexpr auto name = "softmax";
  using AlongDim::AlongDim;

  template <class Row>
  PRIM_INLINE void forward(Row& row) const {
    row.write(probabilities(row));
  }
  template <class Row>
  PRIM_INLINE void backward(Row& row) const {
    const auto y = probabilities(row);
    const auto expected = row.sum([=](auto at) PRIM_LAMBDA { return y(at) * at.dy; });
    row.write([=](auto at) PRIM_LAMBDA { return y(at) * (at.dy - expected); });
  }
};

struct LogSoftmax : AlongDim {
  static constexpr auto name = "log_softmax";
  using AlongDim::AlongDim;

  template <class Row>
  PRIM_INLINE void forward(Row& row) const {
    const auto peak = peak_of(row);
    const auto log_sum = log(row.sum([=](auto at) PRIM_LAMBDA { return exp_of_negative(at.x - peak); }));
    row.write([=](auto at) PRIM_LAMBDA { return at.x - peak - log_sum; });
  }
  template <class Row>
  PRIM_INLINE void backward(Row& row) const {
    const auto y = probabilities(row);
    const auto total = row.sum([](auto at) PRIM_LAMBDA { return at.dy; });
    row.write([=](auto at) PRIM_LAMBDA { return mul_add(y(at), -total, at.dy); });
  }
};

using Softmaxes = List<Softmax, LogSoftmax>;

}  // namespace prim::ops
