// The Row of ops/row_op.h, on SIMD lanes.
#pragma once

#include "prim/kernels/cpu/isa/lanes.h"

namespace prim::cpu::PRIM_ISA {

template <class T, class Op, bool backward>
class Row {
 public:
  using Lane = Lanes<T>;
  using Element = ops::RowElement<Lane>;

  PRIM_INLINE Row(const Rows& rows, int64_t index)
      : rows_(rows),
        x_(operand(RowPlan::x, index)),
        dy_(backward ? operand(RowPlan::dy, index) : nullptr),
        result_(operand(RowPlan::result, index)),
        rest_(rows.length % width),
        whole_(rows.length - rest_) {
    if (Op::form.labelled)
      label_ =
          static_cast<const int64_t*>(rows.operands[RowPlan::label])[index * rows.pitches[RowPlan::label]];
    if (backward && reduces) row_dy_ = hn::Set(typename Lane::Tag(), *dy_);
    if (rest_ > 0)
      tail_ = load(whole_, [&](const T* from) PRIM_LAMBDA { return Lane::load_first(from, rest_); });
  }

  PRIM_INLINE Lane length() const { return static_cast<double>(rows_.length); }

  PRIM_INLINE bool is_ignored() const { return label_ == rows_.ignored_label; }
  PRIM_INLINE Lane labelled_x() const { return hn::Set(typename Lane::Tag(), x_[label_]); }
  PRIM_INLINE Mask<T> is_labelled(Element element) const {
    const typename Lane::Tag tag;
    return Lane(hn::Iota(tag, 0)) == Lane(hn::Set(tag, static_cast<T>(label_ - element.index)));
  }

  template <class F>
  PRIM_INLINE auto sum(F f) {
    using Sum = decltype(f(tail_));
    const Sum sums = fold(f, splat<Sum>(0), [](Sum a, Sum b) PRIM_LAMBDA { return a + b; });
    if constexpr (std::is_same_v<Sum, Lane>) {
      return sums.total();
    } else {
      return Sum{sums.first.total(), sums.second.total()};
    }
  }

  template <class F>
  PRIM_INLINE Lane max(F f) {
    using lane::at_least;
    return fold(f, Lane(-lane::infinity), [](Lane a, Lane b) PRIM_LAMBDA { return at_least(a, b); })
        .largest();
  }

  template <class F>
  PRIM_INLINE auto keep(F f) {
    T* kept = static_cast<T*>(rows_.kept);
    for (int64_t i = 0; i < whole_; i += width) {
      fetch_ahead(i);
      f(at(i)).store(kept + i);
    }
    ++passes_;
    if (rest_ > 0) f(tail_).store(kept + whole_);
    return [kept](Element element) PRIM_LAMBDA { return Lane::load(kept + element.index); };
  }

  template <class F>
  PRIM_INLINE void accumulate(F f) const {
    if (rows_.sums[0] == nullptr) return;
    const auto add = [&](Element element) PRIM_LAMBDA {
      const auto terms = f(element);
      if constexpr (parameters == 1) {
        add_to_sum(0, element.index, terms);
      } else {
        add_to_sum(0, element.index, terms.first);
        add_to_sum(1, element.index, terms.second);
      }
    };
    for (int64_t i = 0; i < whole_; i += width) add(at(i));
    if (rest_ > 0) add(tail_);
  }

  template <class F>
  PRIM_INLINE void write(F f) const {
    const bool stream = rows_.stream && reinterpret_cast<uintptr_t>(result_) % sizeof(Lane) == 0;
    for (int64_t i = 0; i < whole_; i += width) {
      fetch_ahead(i);
      f(at(i)).store(result_ + i, stream);
    }
    if (rest_ > 0) f(tail_).store_first(result_ + whole_, rest_);
  }

  PRIM_INLINE void write_one(Lane result) const { *result_ = hn::GetLane(result.raw); }

 private:
  static constexpr int parameters = Op::form.parameters;
  static constexpr bool reduces = Op::form.reduces;
  static constexpr int64_t width = Lane::width;

  PRIM_INLINE T* operand(int k, int64_t row) const {
    return static_cast<T*>(rows_.operands[k]) + row * rows_.pitches[k];
  }

  template <class Load>
  PRIM_INLINE Element load(int64_t index, Load from) const {
    const auto parameter = [&](int k) PRIM_LAMBDA {
      return from(static_cast<const T*>(rows_.parameters[k]) + (index & rows_.index_masks[k]));
    };
    return {from(x_ + index), backward && !reduces ? from(dy_ + index) : row_dy_,
            parameters > 0 ? parameter(0) : Lane(0), parameters > 1 && !backward ? parameter(1) : Lane(0),
            index};
  }

  PRIM_INLINE Element at(int64_t index) const {
    return load(index, [](const T* from) PRIM_LAMBDA { return Lane::load(from); });
  }

  // The next row is fetched during this one's second pass, or its first would have nothing to do but wait.
  PRIM_INLINE void fetch_ahead(int64_t index) const {
    if (passes_ != 1) return;
    __builtin_prefetch(x_ + rows_.pitches[RowPlan::x] + index);
    if (backward && !reduces) __builtin_prefetch(dy_ + rows_.pitches[RowPlan::dy] + index);
  }

  PRIM_INLINE void add_to_sum(int k, int64_t index, Lane term) const {
    T* sum = static_cast<T*>(rows_.sums[k]) + index;
    (Lane::load(sum) + term).store(sum);
  }

  template <class Value>
  static PRIM_INLINE Value splat(Lane x) {
    if constexpr (std::is_same_v<Value, Lane>) {
      return x;
    } else {
      return {x, x};
    }
  }

  PRIM_INLINE Lane in_tail(Lane x, Lane otherwise) const { return select(Lane::first(rest_), x, otherwise); }
  PRIM_INLINE lane::Pair<Lane> in_tail(lane::Pair<Lane> x, lane::Pair<Lane> otherwise) const {
    return {in_tail(x.first, otherwise.first), in_tail(x.second, otherwise.second)};
  }

  // Four chains hide the latency of an addition.
  template <class F, class Value, class Combine>
  PRIM_INLINE Value fold(F f, Value identity, Combine combine) {
    Value a = identity, b = identity, c = identity, d = identity;
    int64_t i = 0;
    for (; i + 4 * width <= whole_; i += 4 * width) {
      PRIM_UNROLL
      for (int64_t j = 0; j < 4 * width; j += cache_line / sizeof(T)) fetch_ahead(i + j);
      a = combine(f(at(i)), a);
      b = combine(f(at(i + width)), b);
      c = combine(f(at(i + 2 * width)), c);
      d = combine(f(at(i + 3 * width)), d);
    }
    for (; i < whole_; i += width) a = combine(f(at(i)), a);
    if (rest_ > 0) b = combine(in_tail(f(tail_), identity), b);
    ++passes_;
    return combine(combine(a, b), combine(c, d));
  }

  const Rows& rows_;
  const T* x_;
  const T* dy_;
  T* result_;
  int64_t rest_, whole_;
  int64_t label_ = 0;
  Lane row_dy_ = 0;
  int passes_ = 0;
  Element tail_{0, 0, 0, 0, 0};
};

// It copies its work first: a vector store may alias anything else.
template <class Op, bool backward, class T>
void loop_over_rows(const Rows& work) {
  const Rows rows = work;
  const Op op = *static_cast<const Op*>(rows.op);
  for (int64_t index = 0; index < rows.count; ++index) {
    Row<T, Op, backward> row(rows, index);
    ops::apply_to_row<backward>(op, row);
  }
}

}  // namespace prim::cpu::PRIM_ISA
