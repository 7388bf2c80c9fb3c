// The in-place pass: lets an op write its result over an operand that nothing will read again.
#pragma once

#include "prim/ir/graph.h"

namespace prim {

// Fills each node's `consumed`, in regions too. No result changes by a bit, and the graph's inputs are never
// written.
//
// An operand is consumed if it fills memory that the graph owns, and this is the last use of that memory
// through any view. A branch or a loop owns the operands that it consumes, and a loop's body the carried
// values. The results of either are memory of their own, so one that would be a view of something else is a
// copy.
//
// Every other pass forgets these marks, so this one comes last.
Graph in_place(Graph graph);

// Whether the op's result may be its operand's memory, seen another way.
bool is_view(const Op& op);

}  // namespace prim
