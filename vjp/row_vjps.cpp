#include "prim/composite_rules/row_parts.h"
#include "prim/vjp/derivatives.h"

namespace prim {

using namespace row_parts;  // NOLINT(google-build-using-namespace): rules read as mathematics

// One reduction, where differentiating the rule would make two.
void define_row_vjps(Catalogue& ops) {
  ops.edit("softmax").vjp = [](Value x, Value dy, const Attributes& a) {
    const Value y = call("softmax", {x}, a);
    return y * (dy - sum(dy * y, axes_along("softmax", a, x.shape())));
  };
  // From the result, as kernels that save it do, so that the bound allows for its rounding.
  ops.edit("log_softmax").vjp = [](Value x, Value dy, const Attributes& a) {
    return dy - exp(call("log_softmax", {x}, a)) * sum(dy, axes_along("log_softmax", a, x.shape()));
  };
  // Likewise. The division undoes what that rounding does to a row of large numbers.
  ops.edit("logsumexp").vjp = [](Value x, Value dy, const Attributes& a) {
    const Axes axes = axes_along("logsumexp", a, x.shape());
    const Shape kept = shape_without(x.shape(), axes, true);
    const Value e = exp(x - reshape(stop_gradient(call("logsumexp", {x}, a)), kept));
    return e * (reshape(dy, kept) / sum(e, axes));
  };
  // An ignored row is blanked first, so that a NaN in it reaches no order of the gradient.
  ops.edit("softmax_cross_entropy").vjp = [](Value x, Value target, Value dy, const Attributes& a) {
    const Shape column = shape_without(x.shape(), axes_from(target.shape().rank(), x.shape()), true);
    const auto [index, ignored] = label_of(reshape(target, column), a);
    const Value g = where(ignored, 0, reshape(dy, column));
    const Value p = exp(call("log_softmax", {where(ignored, 0, x)}));
    return Values{scatter_add(p * g, -1, index, -g), {}};
  };
}

}  // namespace prim
