#include "prim/composite_rules/composites.h"

namespace prim {

void declare_losses(Catalogue& /*ops*/) {}

}  // namespace prim
