#include "prim/composite_rules/composites.h"
#include "prim/vjp/derivatives.h"

namespace prim {

// One reduction, where differentiating the rule would make two.
void define_row_vjps(Catalogue& ops) {
  ops.edit("softmax").vjp = [](Value x, Value dy, const Attributes& a) {
    const Value y = call("softmax", {x}, a);
    return y * (dy - sum(dy * y, {a.integer("dim")}));
  };
  // From the result, as kernels that save it do, so that the bound allows for its rounding.
  ops.edit("log_softmax").vjp = [](Value x, Value dy, const Attributes& a) {
    return dy - exp(call("log_softmax", {x}, a)) * sum(dy, {a.integer("dim")});
  };
}

}  // namespace prim
