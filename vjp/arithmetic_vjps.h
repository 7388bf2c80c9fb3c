// The hand-written VJPs of the elementwise arithmetic.
#pragma once

#include "prim/ir/catalogue.h"

namespace prim {

void define_arithmetic_vjps(Catalogue& ops);

}  // namespace prim
