// What a graph of primitives with concrete shapes does with its inputs, and what it costs.
#pragma once

#include <optional>

#include "prim/primitives/primitive.h"

namespace prim {

bool uses(const Graph& graph, Primitive primitive);

// Elements that are reduced together: `length` of them, `stride` apart in row-major order.
struct Line {
  int64_t stride = 1;
  int64_t length = 1;
  Primitive by = Primitive::matmul;
};

// For each input, the line along which it is reduced, if it is. A maximum counts before a sum, and a sum
// before a product.
std::vector<std::optional<Line>> reduced_lines(const Graph& graph);

struct IndexUse {
  int64_t limit;  // indices lie from 0 to limit - 1
  bool scatters;
};

// For each input, how it is used as an index, if its values reach one unchanged.
std::vector<std::optional<IndexUse>> index_uses(const Graph& graph);

// For each input, the values that it may take as the probability, the weight or the like of a composite that
// it reaches unchanged. The graph has not been lowered.
std::vector<Domain> declared_domains(const Graph& graph);

int64_t longest_sum(const Graph& graph);

// Roughly the nanoseconds that the reference takes to run the graph, in doubles or in MPFR.
double reference_cost(const Graph& graph, bool in_mpfr);

}  // namespace prim
