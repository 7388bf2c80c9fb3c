#include "prim/composite_rules/composites.h"

namespace prim {

void declare_shape_ops(Catalogue& /*ops*/) {}

}  // namespace prim
