#include "prim/composite_rules/composites.h"

namespace prim {

void declare_products(Catalogue& /*ops*/) {}

}  // namespace prim
