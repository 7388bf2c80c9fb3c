// Graphs built from Python, and run on its arrays.
#pragma once

#include "arrays.h"
#include "prim/primitives/value.h"

namespace prim::python {

// A value of a graph that is being built. It keeps that graph alive.
struct Symbol {
  std::shared_ptr<Builder> builder;
  Value value;
};

inline Values values_of(const std::vector<Symbol>& symbols) {
  Values values;
  for (const Symbol& symbol : symbols) values.push_back(symbol.value);
  return values;
}

bool is_symbol(nb::handle object);

// Reads a Python object as the attribute's type.
Attribute attribute_from(const Op& op, const AttributeSpec& spec, nb::handle given);

// With each op's fused kernel. It releases the GIL meanwhile.
void run_graph(const Graph& graph, std::span<const Tensor> inputs, std::span<const Tensor> outputs);

void bind_symbolic(nb::module_& module);

}  // namespace prim::python
