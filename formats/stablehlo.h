// A graph as the text of a StableHLO module.
#pragma once

#include "prim/ir/catalogue.h"

namespace prim {

struct StableHloOptions {
  Bindings sizes;                 // a symbol that is not given here becomes a dynamic dimension
  std::vector<std::string> keep;  // ops to write as stablehlo.composite, each with its decomposition
  std::map<std::string, Tensor, std::less<>> constants;  // inputs, by name, to write as constants
};

// Lowers the graph for the target `stablehlo`. The module's function `main` has the graph's inputs and
// outputs.
std::string to_stablehlo(const Catalogue& catalogue, const Graph& graph,
                         const StableHloOptions& options = {});

}  // namespace prim
