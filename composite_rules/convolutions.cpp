#include "prim/composite_rules/composites.h"

namespace prim {

void declare_convolutions(Catalogue& /*ops*/) {}

}  // namespace prim
