#include "prim/composite_rules/composites.h"

namespace prim {

void declare_trigonometry(Catalogue& /*ops*/) {}

}  // namespace prim
