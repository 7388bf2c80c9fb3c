// The fused ops that add up a row's exponentials. A NaN, a +inf or a row of -inf makes the sum NaN, and so
// the whole row.
#pragma once

#include "prim/kernels/math/exponential.h"
#include "prim/kernels/math/logarithm.h"
#include "prim/kernels/ops/row_op.h"

namespace prim::ops {

// Over x, or over -x if `negated`.
template <bool negated = false>
struct Exponentials : RowOp {
  template <class V>
  static PRIM_INLINE V signed_as_x(V v) {
    return negated ? -v : v;
  }

  template <class Row>
  static PRIM_INLINE auto peak_of(Row& row) {
    return row.max([](auto at) PRIM_LAMBDA { return signed_as_x(at.x); });
  }

  // The exponential over that of the peak, as a function of the element.
  template <class V>
  static PRIM_INLINE auto below(V peak) {
    return [=](auto at) PRIM_LAMBDA { return exp_of_negative(signed_as_x(at.x) - peak); };
  }

  // The softmax, as a function of the element.
  template <class Row>
  static PRIM_INLINE auto probabilities(Row& row) {
    const auto weight = row.keep(below(peak_of(row)));
    const auto inverse = 1 / row.sum(weight);
    return [=](auto at) PRIM_LAMBDA { return weight(at) * inverse; };
  }
};

template <bool negated>
struct Softmax : Exponentials<negated> {
  static constexpr auto name = negated ? "softmin" : "softmax";
  static constexpr RowForm form{.along_dim = true};
  using Base = Exponentials<negated>;

  template <class Row>
  PRIM_INLINE void forward(Row& row) const {
    row.write(Base::probabilities(row));
  }
  template <class Row>
  PRIM_INLINE void backward(Row& row) const {
    const auto y = Base::probabilities(row);
    const auto expected = row.sum([=](auto at) PRIM_LAMBDA { return y(at) * at.dy; });
    row.write([=](auto at) PRIM_LAMBDA { return y(at) * Base::signed_as_x(at.dy - expected); });
  }
};

struct LogSoftmax : Exponentials<> {
  static constexpr auto name = "log_softmax";
  static constexpr RowForm form{.along_dim = true};

  template <class Row>
  PRIM_INLINE void forward(Row& row) const {
    const auto peak = peak_of(row);
    const auto log_sum = log(row.sum(below(peak)));
    row.write([=](auto at) PRIM_LAMBDA { return at.x - peak - log_sum; });
  }
  template <class Row>
  PRIM_INLINE void backward(Row& row) const {
    const auto y = probabilities(row);
    const auto total = row.sum([](auto at) PRIM_LAMBDA { return at.dy; });
    row.write([=](auto at) PRIM_LAMBDA { return mul_add(y(at), -total, at.dy); });
  }
};

struct LogSumExp : Exponentials<> {
  static constexpr auto name = "logsumexp";
  static constexpr RowForm form{.along_dim = true, .reduces = true};

  template <class Row, class V = typename Row::Lane>
  PRIM_INLINE void forward(Row& row) const {
    const V peak = peak_of(row);
    // An infinite peak is the result, unless the row also holds a NaN.
    row.write_one(peak + (any(abs(peak) == infinity)
                              ? row.sum([](auto at) PRIM_LAMBDA { return select(at.x == at.x, V(0), at.x); })
                              : log(row.sum(below(peak)))));
  }
  template <class Row>
  PRIM_INLINE void backward(Row& row) const {
    const auto y = probabilities(row);
    row.write([=](auto at) PRIM_LAMBDA { return y(at) * at.dy; });
  }
};

// An ignored row is not read.
struct SoftmaxCrossEntropy : Exponentials<> {
  static constexpr auto name = "softmax_cross_entropy";
  static constexpr RowForm form{.reduces = true, .labelled = true};

  template <class Row>
  PRIM_INLINE void forward(Row& row) const {
    if (row.is_ignored()) return row.write_one(0);
    const auto peak = peak_of(row);
    row.write_one(log(row.sum(below(peak))) - (row.labelled_x() - peak));
  }
  template <class Row, class V = typename Row::Lane>
  PRIM_INLINE void backward(Row& row) const {
    if (row.is_ignored()) return row.write([](auto) PRIM_LAMBDA { return V(0); });
    const auto y = probabilities(row);
    row.write([&](auto at) PRIM_LAMBDA { return select(row.is_labelled(at), y(at) - 1, y(at)) * at.dy; });
  }
};

using Softmaxes = List<Softmax<false>, Softmax<true>, LogSoftmax, LogSumExp, SoftmaxCrossEntropy>;

}  // namespace prim::ops
