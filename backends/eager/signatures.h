// The structural primitives take exactly what a backend finds easiest. Users get PyTorch's signatures
// instead.
#pragma once

#include "prim/ir/catalogue.h"

namespace prim::eager {

// The declaration that users call in the primitive's place, with a rule that reaches it. Nothing for an op
// that they call as it is declared.
std::optional<Op> user_signature(const Catalogue& catalogue, const Op& op);

}  // namespace prim::eager
