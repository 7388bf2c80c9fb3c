#include "prim/composite_rules/composites.h"

namespace prim {

void declare_reductions(Catalogue& /*ops*/) {}

}  // namespace prim
