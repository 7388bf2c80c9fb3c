// Branches and loops whose bodies read the values around them, as closures and other formats' blocks do.
//
// A body adds its nodes to the graph around it, and those that its results need are then copied into a
// region, with what they read as further operands. The originals stay behind, unused, for `simplify` to drop.
#pragma once

#include "prim/primitives/control_flow.h"

namespace prim {

Values capturing_conditional(Value condition, const std::function<Values()>& if_true,
                             const std::function<Values()>& if_false);

Values capturing_loop(const Values& carried, const std::function<Value(const Values&)>& goes_on,
                      const Body& step);

}  // namespace prim
