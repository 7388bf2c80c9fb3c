// The VJPs of the special functions whose textbook derivatives cancel, more so with each order. Every order
// has a formula of its own, as the op NAME_derivative.
#pragma once

#include "prim/ir/catalogue.h"

namespace prim {

void define_special_vjps(Catalogue& ops);

}  // namespace prim
