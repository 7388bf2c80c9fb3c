// The builder checks each node as it is made. This checks a graph that was made or changed any other way.
#pragma once

#include "prim/ir/catalogue.h"

namespace prim {

// Refuses a graph with a value that is used before it is defined or defined twice, or with a wrong type.
void verify(const Catalogue& catalogue, const Graph& graph);

}  // namespace prim
