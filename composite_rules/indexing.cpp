#include "prim/composite_rules/composites.h"

namespace prim {

void declare_indexing(Catalogue& /*ops*/) {}

}  // namespace prim
