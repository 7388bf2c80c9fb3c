// Decides which nodes share a kernel.
#pragma once

#include "prim/backends/compiler/functions.h"

namespace prim::compiler {

enum class Role : uint8_t {
  library,    // runs on its own
  view,       // costs nothing, and reads its operand from memory
  number,     // a constant or a dimension; copied into each kernel that reads it
  broadcast,  // likewise
  map,
  row_reduction,
  column_sum,
};

inline bool is_fused(Role role) { return role >= Role::map; }

struct Domain {
  Shape shape;
  std::optional<size_t> split;  // set by the first reduction over it
};

// Nodes of one step and one domain share a kernel. Whatever else a node reads belongs to an earlier step.
struct Placement {
  Role role;
  int step = 0;
  int domain = -1;
};

struct Grouping {
  std::vector<Domain> domains;
  std::vector<Placement> places;  // by node
  std::vector<int> makers;        // by value: its node, or -1 for an input
};

Grouping group(const Graph& graph, const Dialect& dialect);

}  // namespace prim::compiler
