// The error that a target declares for its own ops, carried through to a graph's results.
#pragma once

#include "prim/ir/backend.h"
#include "prim/ir/catalogue.h"

namespace prim {

// The same inputs; for each output, the most by which the declared errors move it.
Graph declared_error_graph(const Catalogue& catalogue, const Graph& graph, const Target& target);

}  // namespace prim
