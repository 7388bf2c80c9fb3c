#include "prim/composite_rules/composites.h"

namespace prim {

void declare_attention(Catalogue& /*ops*/) {}

}  // namespace prim
