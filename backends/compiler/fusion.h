// The fusion plan, which the CPU and CUDA share: the graph again, with each group of nodes that one kernel
// computes gathered into the region of a `fusion` node. The other nodes run as the executor runs them.
//
// A fusion runs over its attribute `domain`. The axes from `split` on make a row. Its region holds
// elementwise primitives on the domain's shape or on one number a row, constants, broadcasts, reductions
// along rows, and sums over all rows, whose results it does not read.
#pragma once

#include "prim/backends/compiler/functions.h"

namespace prim::compiler {

const Op& fusion_op();

// The graph must have been folded. Takes time in proportion to its size.
Graph fuse(const Graph& graph, const Dialect& dialect);

// In order, with those inside branches and loops.
std::vector<const Node*> fusions_of(const Graph& plan);

// Whether a value of this shape, stretched to the domain, is the same all along a row.
bool is_per_row(const Shape& shape, const Shape& domain, size_t split);

}  // namespace prim::compiler
