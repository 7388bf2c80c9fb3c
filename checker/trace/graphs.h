// Graphs that are derived from a traced one.
#pragma once

#include "prim/ir/catalogue.h"

namespace prim {

// The float type with the fewest digits among the graph's values. It sets how much rounding is honest.
DType checked_dtype(const Graph& graph);

using Retype = std::function<DType(DType)>;

// Replays the graph with each dtype mapped. With `flat`, every value takes the first input's shape, which is
// right only for a graph that is elementwise.
Values replay_retyped(const Graph& graph, const Values& inputs, const Retype& retype, bool flat = false);
Graph retyped(const Catalogue& catalogue, const Graph& graph, const Retype& retype);

// One number, which is above 1 if a value that the graph computes is too large for `stored`, or so large that
// its square would be too large to compute. An honest kernel keeps squares, and what it makes of them, in the
// compute type. Values far below zero count only as sums, since masks are made of them.
Graph excess_graph(const Catalogue& catalogue, const Graph& graph, DType stored);

}  // namespace prim
