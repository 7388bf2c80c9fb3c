#include "prim/composite_rules/composites.h"

namespace prim {

void declare_fallbacks(Catalogue& /*ops*/) {}

}  // namespace prim
