// Readies a graph of primitives for fusion.
#pragma once

#include "prim/ir/graph.h"

namespace prim::compiler {

// Works out what depends on constants alone, with the kernels that would have done it at run time, and shares
// equal work. Splits a reduction whose axes no one kernel could take into the part along rows and the rest.
Graph fold(const Graph& graph);

}  // namespace prim::compiler
