#include "prim/composite_rules/composites.h"
#include "prim/vjp/derivatives.h"

namespace prim {

void define_array_vjps(Catalogue& /*ops*/) {}

}  // namespace prim
