#include "prim/composite_rules/composites.h"

namespace prim {

void declare_arithmetic(Catalogue& /*ops*/) {}

}  // namespace prim
