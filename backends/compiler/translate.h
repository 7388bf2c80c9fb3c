// A fusion's region as code.
#pragma once

#include "prim/backends/compiler/functions.h"

namespace prim::compiler {

// A tensor that a kernel reads or writes. Along a row its elements are consecutive, or it has only one.
struct Port {
  enum Kind : uint8_t { per_element, per_row, column_sum };

  DType stored;
  Kind kind;
  Id value = none;  // of an output
};

struct Program {
  Code code;
  bool is_map = true;  // it has no reduction and writes nothing once a row, so its rows may be cut and joined
  size_t outer_rank = 1;  // the most axes that its rows are counted along
  size_t input_count = 0;
  std::vector<Port> ports;  // the inputs, and then the outputs

  // Sizes and scalars are not in the code. These nodes of the region give them at each call.
  std::vector<const Node*> parameters;
  std::vector<std::pair<const Node*, DType>> calls;  // the primitives that may be left to the library

  std::span<const Port> outputs() const { return std::span(ports).subspan(input_count); }
};

// Whether the node is elementwise, and the dialect can spell it for these dtypes.
bool can_translate(const Graph& graph, const Node& node, const Dialect& dialect);

// The result points into the node's region.
Program translate(const Node& fusion, const Dialect& dialect);

}  // namespace prim::compiler
