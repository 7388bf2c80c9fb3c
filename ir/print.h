// A graph as text for people to read.
#pragma once

#include <string>

#include "prim/ir/graph.h"

namespace prim {

std::string to_string(const Graph& graph);

}  // namespace prim
