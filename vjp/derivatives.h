// The built-in catalogue: every op with its rule and its derivatives.
#pragma once

#include "prim/ir/catalogue.h"

namespace prim {

const Catalogue& builtin_catalogue();

void define_primitive_derivatives(Catalogue& catalogue);
void define_composite_vjps(Catalogue& catalogue);

// Adds the composite `OP_backward`: (inputs..., cotangent) -> one gradient per input. Reverse mode emits it
// for the op, so a target that has a fused backward kernel can keep it. Its rule is the op's VJP.
void declare_backward(Catalogue& catalogue, std::string_view op);

std::string backward_name(const Op& op);

}  // namespace prim
