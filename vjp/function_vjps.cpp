#include "prim/composite_rules/composites.h"
#include "prim/vjp/derivatives.h"

namespace prim {

// Going through log2 would round twice more, and overflow sooner.
void define_function_vjps(Catalogue& ops) {
  ops.edit("log").vjp = [](Value x, Value dy) { return dy / x; };
  ops.edit("log10").vjp = [](Value x, Value dy) { return dy * (1 / constants::ln10()) / x; };
}

}  // namespace prim
