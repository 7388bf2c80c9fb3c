// The arithmetic, comparing and reducing primitives, on Eigen.

#include "prim/kernels/ops/arithmetic.h"
#include "prim/kernels/cpu/isa/eigen.h"
#include "prim/kernels/cpu/isa/op_loops.h"

namespace prim::cpu::PRIM_ISA {
namespace {

template <class T, int length = granule>
using View = Eigen::Map<Eigen::Array<T, length, 1>>;
template <class T, int length = granule>
using ConstView = Eigen::Map<const Eigen::Array<T, length, 1>>;

template <class Op, class... Ops>
consteval bool is_listed(ops::List<Ops...>) {
  return (std::is_same_v<Op, Ops> || ...);
}

// In granules of a fixed size: Eigen's own sum starts at the first aligned element, so its order would vary.
template <class T>
[[gnu::flatten]] void fold_sum(void* result, const void* terms, int64_t count) {
  const T* x = static_cast<const T*>(terms);
  T total = 0;
  int64_t i = 0;
  if (count >= granule) {
    Eigen::Array<T, granule, 1> even = ConstView<T>(x), odd = Eigen::Array<T, granule, 1>::Zero();
    for (i = granule; i + 2 * granule <= count; i += 2 * granule) {
      odd += ConstView<T>(x + i);
      even += ConstView<T>(x + i + granule);
    }
    if (i + granule <= count) {
      odd += ConstView<T>(x + i);
      i += granule;
    }
    total = (even + odd).sum();
  }
  for (; i < count; ++i) total += x[i];
  *static_cast<T*>(result) = total;
}

template <class T>
[[gnu::flatten]] void combine_sum(void* results, const void* terms, int64_t count) {
  View<T, Eigen::Dynamic>(static_cast<T*>(results), count) +=
      ConstView<T, Eigen::Dynamic>(static_cast<const T*>(terms), count);
}

// On our own lanes: Eigen's maximum does not order the zeros.
template <class T>
void fold_amax(void* result, const void* terms, int64_t count) {
  using V = Lanes<T>;
  using lane::at_least;
  const T* x = static_cast<const T*>(terms);
  V peak = -lane::infinity, signs = -0.0;
  Mask<T> ordered = peak == peak;
  const auto take = [&](V term) PRIM_LAMBDA {
    peak = at_least(term, peak);
    signs = hn::And(signs.raw, term.raw);
    ordered = ordered & (term == term);
  };
  int64_t i = 0;
  for (; i + V::width <= count; i += V::width) take(V::load(x + i));
  if (i < count) take(select(V::first(count - i), V::load_first(x + i, count - i), -lane::infinity));
  // The maximum is negative, or -0, only if every term is.
  const V sign = any(copysign(V(1), signs) > 0) ? 1 : -1;
  *static_cast<T*>(result) =
      hn::GetLane((any(!ordered) ? V(lane::not_a_number) : copysign(peak.largest(), sign)).raw);
}

template <class T>
void combine_amax(void* results, const void* terms, int64_t count) {
  using V = Lanes<T>;
  T* to = static_cast<T*>(results);
  const T* x = static_cast<const T*>(terms);
  int64_t i = 0;
  for (; i + V::width <= count; i += V::width) lane::maximum(V::load(to + i), V::load(x + i)).store(to + i);
  if (const int64_t rest = count - i; rest > 0) {
    lane::maximum(V::load_first(to + i, rest), V::load_first(x + i, rest)).store_first(to + i, rest);
  }
}

template <class T>
ReduceLoops reduce_loops_in(Reduction reduction) {
  if (reduction == Reduction::sum) return {fold_sum<T>, combine_sum<T>};
  return {fold_amax<T>, combine_amax<T>};
}

}  // namespace

template <class Op, class T>
  requires(is_listed<Op>(ops::Arithmetic()))
struct MapLoop<Op, false, T> {
  [[gnu::flatten]] static void run(const Block& work) {
    using Result = std::conditional_t<IsComparison<Op>, bool, T>;
    const Block block = work;
    for (int64_t i = 0; i < block.count; i += granule) {
      const ConstView<T> a(input_at<T>(block, 0, i));
      Result results[granule];
      View<Result> result(results);
      if constexpr (Op::arity == 1) {
        result = Op().value(a);
      } else {
        result = Op().value(a, ConstView<T>(input_at<T>(block, 1, i)));
      }
      store_granule(results, output_at<Result>(block, 0, i), block.stream);
    }
  }
};

template const OpLoops& op_loops<ops::Arithmetic>(size_t, bool);

ReduceLoops reduce_loops(Reduction reduction, DType compute) {
  return compute == DType::f64 ? reduce_loops_in<double>(reduction) : reduce_loops_in<float>(reduction);
}

}  // namespace prim::cpu::PRIM_ISA
