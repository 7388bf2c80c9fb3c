// What the products, convolutions and attention share.
#pragma once

#include "prim/composite_rules/composites.h"
#include "prim/composite_rules/requirements.h"
#include "prim/primitives/axes.h"

namespace prim::networks {

using Integers = std::vector<int64_t>;

void declare_pooling(Catalogue& ops);
void declare_interpolation(Catalogue& ops);
void declare_dropout(Catalogue& ops);

inline size_t rank(Value x) { return x.shape().rank(); }
// The size of the axis that is `place` from the back; the last is -1.
inline Dim size(Value x, int place) { return x.shape()[rank(x) + place]; }

// The sizes of x's last `count` axes, and those of the others.
Dims trailing(Value x, size_t count);
Dims leading(Value x, size_t count);
Dim product_of(const Dims& dims);
Shape joined(Dims front, const Dims& back);
// x with its last `count` axes reshaped.
inline Value reshape_last(Value x, size_t count, const Dims& dims) {
  return reshape(x, joined(leading(x, count), dims));
}

// x broadcast to the shape. Refuses one that does not stretch to it.
Value stretched(std::string_view op, std::string_view name, Value x, const Shape& shape);

// The mask that dropout draws from a seed: true with probability 1 - p.
Value kept_by_seed(std::string_view op, Value like, double p, int64_t seed);
// What is kept, scaled so that its expected value stays.
Value dropped(Value x, Value kept, double p);
void require_probability(std::string_view op, const Attributes& a, std::string_view name);

}  // namespace prim::networks
