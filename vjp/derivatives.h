// The built-in catalogue: every op with its rule and its derivatives.
#pragma once

#include "prim/ir/catalogue.h"

namespace prim {

const Catalogue& builtin_catalogue();

void define_partials(Catalogue& ops);
void define_structural_vjps(Catalogue& catalogue);

// The VJPs of the composites whose rule, differentiated, would overflow, cancel or show a false kink. They
// are made of ops, so higher orders follow. The other composites' rules are differentiated as they stand.
void define_activation_vjps(Catalogue& catalogue);
void define_function_vjps(Catalogue& ops);
void define_row_vjps(Catalogue& ops);
void define_array_vjps(Catalogue& ops);
void define_network_vjps(Catalogue& ops);

// Adds the composite `OP_backward`: (the inputs given..., cotangent) -> a gradient for each but a label.
// Reverse mode emits it for the op, so a target that has a fused backward kernel can keep it. Its rule is the
// op's VJP.
void declare_backward(Catalogue& catalogue, std::string_view op);

std::string backward_name(const Op& op);

}  // namespace prim
