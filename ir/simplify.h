// Rules and VJPs recompute freely, which keeps them short. This pass makes that free at run time.
#pragma once

#include "prim/ir/graph.h"

namespace prim {

// Merges nodes that compute the same thing and drops those that no output needs. No result changes by a bit.
//
// Merged lowerings no longer belong to one composite each, so origins are dropped: differentiate first.
Graph simplify(const Graph& graph);

}  // namespace prim
