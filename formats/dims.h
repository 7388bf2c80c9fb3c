// Symbolic dimensions, for a format that must compute them itself or cannot hold them.
#pragma once

#include "prim/ir/catalogue.h"

namespace prim {

struct DimTree {
  enum Kind : uint8_t { number, symbol, sum, product, floor_quotient, minimum } kind = number;
  int64_t value = 0;
  std::string name;
  std::vector<DimTree> operands;  // two, unless it is a number or a symbol
};

// Reads what to_string(Dim) writes. A symbol is made of letters, digits and underscores.
DimTree parse_dim(std::string_view text);
inline DimTree tree_of(const Dim& dim) { return parse_dim(to_string(dim)); }

// Refuses an expression that multiplies out to far more than its own length.
Dim dim_from_text(std::string_view text);

// The graph with these symbols replaced by their sizes, in its regions and origins too.
Graph with_sizes(Graph graph, const Bindings& bindings);

// The graph with these symbols replaced by their sizes, and with the composites that it remembers put back.
Graph specialised(const Catalogue& catalogue, const Graph& graph, const Bindings& bindings);

}  // namespace prim
