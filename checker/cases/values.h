// The numbers that cases are made of.
#pragma once

#include "prim/checker/cases/case.h"

namespace prim {

// Normal with this spread, folded into the domain.
double ordinary_value(const Domain& domain, Random& random, double spread = 1);

// An ordinary input; a fair coin for a mask; any index in range; for a cotangent, a magnitude in [1, 2) with
// either sign, so that no product with it overflows before the result does.
double typical_value(const Port& port, Random& random, double spread = 1);

// A tensor of `port`'s dtype, with value_at(i) as element i.
Tensor generate(const Port& port, const Extents& sizes, const std::function<double(int64_t)>& value_at);
std::vector<Tensor> typical_inputs(const Problem& problem, std::span<const Extents> sizes, Random& random,
                                   double spread = 1);

bool is_fixed(const Example& example, size_t input);
// Typical inputs at the example's shapes, with the values that it fixes.
std::vector<Tensor> inputs_of(const Problem& problem, const Example& example, Random& random,
                              double spread = 1);

// Zeros, infinities, NaNs, the ends of the normal and subnormal ranges, and 1.
std::vector<double> special_values(DType dtype);

// The values of one input at which a decision in an elementwise problem changes, the other inputs being 1.
std::vector<double> kinks_of(const Problem& problem, size_t input);

// Replaces the values that the subject's assumptions rule out.
void admit(const Problem& problem, std::vector<Tensor>& inputs, Random& random);

// Calls that between them hold all `length` elements of an elementwise case: one that is `least` long or more
// or, if the subject takes only the given shapes, as many of the first as are needed.
std::vector<Trial> plain_trials(const Problem& problem, std::span<const Extents> shapes, int64_t length,
                                int64_t least);

// The trials that lay the same case out in other ways. Each list starts with a contiguous one.
std::vector<Trial> layout_trials(const Problem& problem, const Extents& shape);
std::vector<Trial> alias_trials(const Problem& problem, const Extents& shape);
std::vector<Trial> repeat_trials(const Extents& shape, int count);
std::vector<Trial> position_trials(const Extents& shape);

}  // namespace prim
