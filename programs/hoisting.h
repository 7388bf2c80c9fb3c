// Takes out of a graph the work that depends on its parameters alone, so that it can be done once.
#pragma once

#include "prim/ir/graph.h"

namespace prim {

struct Hoisted {
  Graph once;  // takes the fixed inputs
  Graph rest;  // takes all the inputs, and then the outputs of `once`
};

// `fixed` has a flag for each input. The graph has no origins.
Hoisted hoist(const Graph& graph, const std::vector<bool>& fixed);

}  // namespace prim
