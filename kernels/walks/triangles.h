// tril and triu. Each is its own adjoint, so the backward kernel is the forward one on the cotangent.
#pragma once

#include "prim/kernels/walks/walk.h"

namespace prim::walks {

template <class Bits>
struct Triangle {
  static constexpr int operands = 3;
  const Bits* x;
  Bits* results;
  int64_t lowest, highest;  // of the diagonals that are kept

  PRIM_INLINE void operator()(const int64_t* at) const {
    results[at[1]] = at[2] >= lowest && at[2] <= highest ? x[at[0]] : Bits{0};
  }
};

template <bool upper, bool backward, class Walker>
void triangle(Walker& walker, const KernelCall& call) {
  const Axes axes = plan_triangle(upper ? "triu" : "tril", call, backward ? 2 : 1);
  const int64_t diagonal = call.attributes.integer("diagonal");
  with_bits_type(size_of(call.outputs[0].dtype), [&](auto bits) {
    using Bits = decltype(bits);
    const Triangle<Bits> body{static_cast<const Bits*>(call.inputs.back().data),
                              static_cast<Bits*>(call.outputs[0].data), upper ? diagonal : INT64_MIN,
                              upper ? INT64_MAX : diagonal};
    walker.each(axes, body, 1);
  });
}

}  // namespace prim::walks
