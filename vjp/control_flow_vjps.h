// Gradients through `if` and `while`. They are made of those two again, so higher orders follow, and any
// target that runs the loop runs its gradient.
#pragma once

#include "prim/ir/builder.h"

namespace prim {

// The gradient of each operand that is `wanted`, and absent values for the rest. An absent cotangent is zero.
Values control_flow_vjp(const Node& node, const Values& operands, const Values& cotangents,
                        const std::vector<bool>& wanted);

}  // namespace prim
