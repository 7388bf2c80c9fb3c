// Writes a graph of primitives as C statements on doubles, for one element or for one row.
#pragma once

#include <string>
#include <vector>

#include "prim/ir/graph.h"

namespace prim {

// How many numbers an operand of the graph has.
enum class Spread : uint8_t { per_element, per_column, per_row };
Spread spread_of(const Graph& graph, const TensorType& type, bool rowwise);

// `names` are the inputs' and then the outputs' arrays. Elementwise statements use the index i. A row's use
// `cols`, and add to an output of one value per column with ACCUMULATE, in the array NAME_sum.
std::string stub_body(const Graph& graph, const std::vector<std::string>& names, bool rowwise);

}  // namespace prim
