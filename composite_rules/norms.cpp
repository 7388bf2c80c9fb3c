#include "prim/composite_rules/composites.h"

namespace prim {

void declare_norms(Catalogue& /*ops*/) {}

}  // namespace prim
