// How an elementwise op is written, and how the drivers see it.
//
// An op is a struct with a `name` and a formula `value(x...)` over a lane type. A fused op also has
// `gradient(x..., dy)`, which gives a Pair or a Triple if there are several inputs. Attributes are members,
// set by a constructor from Attributes.
#pragma once

#include <type_traits>

#include "prim/ir/attribute.h"
#include "prim/kernels/math/lane.h"

namespace prim::ops {

using namespace lane;  // NOLINT(google-build-using-namespace): formulas read as mathematics

template <class... Ops>
struct List {};

template <int inputs>
struct Primitive {
  static constexpr int arity = inputs;
  static constexpr bool has_gradient = false;
};

template <int inputs>
struct Fused {
  static constexpr int arity = inputs;
  static constexpr bool has_gradient = true;
};

// An op that is another with other attributes. The two share their compiled loops.
template <class Other>
struct Like : Other {
  using Formulas = Other;
  using Other::Other;
};

// The struct that a pass of an op is compiled from: its base `Formulas`, if it names one, or for the gradient
// alone its base `Gradient`.
template <class Op, bool backward>
consteval auto source_of() {
  if constexpr (backward && requires { typename Op::Gradient; }) {
    return std::type_identity<typename Op::Gradient>();
  } else if constexpr (requires { typename Op::Formulas; }) {
    return std::type_identity<typename Op::Formulas>();
  } else {
    return std::type_identity<Op>();
  }
}
template <class Op, bool backward>
using Source = typename decltype(source_of<Op, backward>())::type;

template <class V>
struct Triple {
  V first, second, third;
};

// Output number k of what a formula gave.
template <class V>
PRIM_INLINE V output(V result, int /*k*/) {
  return result;
}
template <class V>
PRIM_INLINE V output(Pair<V> results, int k) {
  return k == 0 ? results.first : results.second;
}
template <class V>
PRIM_INLINE V output(Triple<V> results, int k) {
  return k == 0 ? results.first : k == 1 ? results.second : results.third;
}

// Its value is a mask, stored as one byte.
struct Comparison : Primitive<2> {};

// A text attribute, which must be one of the choices. Out of line, since nvcc cannot compile fmt 9's header.
std::string_view choice(const Attributes& attributes, std::string_view name,
                        std::initializer_list<std::string_view> choices);

template <class Op>
Op with_attributes(const Attributes& attributes) {
  if constexpr (std::is_constructible_v<Op, const Attributes&>) {
    return Op(attributes);
  } else {
    return Op();
  }
}

// An op's value or its gradient, as a map from inputs to outputs.
template <class Op, bool backward>
struct Pass {
  static constexpr int inputs = Op::arity + (backward ? 1 : 0);
  static constexpr int outputs = backward ? Op::arity : 1;

  template <class V>
  static PRIM_INLINE auto apply(const Op& op, const V* in) {
    if constexpr (backward && Op::arity == 3) {
      return op.gradient(in[0], in[1], in[2], in[3]);
    } else if constexpr (backward && Op::arity == 2) {
      return op.gradient(in[0], in[1], in[2]);
    } else if constexpr (backward) {
      return op.gradient(in[0], in[1]);
    } else if constexpr (Op::arity == 3) {
      return op.value(in[0], in[1], in[2]);
    } else if constexpr (Op::arity == 2) {
      return op.value(in[0], in[1]);
    } else {
      return op.value(in[0]);
    }
  }
};

}  // namespace prim::ops
