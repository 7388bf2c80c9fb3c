// The built-in composites, and the spelling by which rules call the common ones.
#pragma once

#include "prim/primitives/value.h"

namespace prim {

void declare_activations(Catalogue& catalogue);
void declare_special_functions(Catalogue& catalogue);
void declare_row_ops(Catalogue& catalogue);
void declare_arithmetic(Catalogue& ops);
void declare_trigonometry(Catalogue& ops);
void declare_norms(Catalogue& ops);
void declare_losses(Catalogue& ops);
void declare_reductions(Catalogue& ops);
void declare_indexing(Catalogue& ops);
void declare_shape_ops(Catalogue& ops);
void declare_products(Catalogue& ops);
void declare_convolutions(Catalogue& ops);
void declare_attention(Catalogue& ops);

// Gives each primitive outside the core its rule in terms of the core.
void declare_fallbacks(Catalogue& ops);

inline Value log(Value x) { return call("log", {x}); }
inline Value sigmoid(Value x) { return call("sigmoid", {x}); }
inline Value tanh(Value x) { return call("tanh", {x}); }
inline Value softplus(Value x) { return call("softplus", {x}); }
inline Value swish(Value x) { return call("swish", {x}); }

// The share of a standard normal distribution that lies below x. 1 + erf would cancel in the lower tail.
inline Value normal_cdf(Value x) { return erfc(x * (-1 / constants::sqrt2())) * 0.5; }

// gelu's tanh form is x * sigmoid(x * (linear + cubic * x^2)), since (1 + tanh z) / 2 = sigmoid(2z).
namespace gelu_tanh {
inline Real linear() { return 2 * constants::sqrt2() / constants::sqrt_pi(); }
inline Real cubic() { return linear() * 44715 / 1e6; }
inline Value logit(Value x) { return x * (linear() + cubic() * square(x)); }
}  // namespace gelu_tanh

}  // namespace prim
