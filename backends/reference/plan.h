// A graph of primitives at concrete sizes, laid out in one array of numbers.
#pragma once

#include <array>
#include <vector>

#include "prim/primitives/primitive.h"
#include "prim/primitives/structure.h"

namespace prim {

// Elementwise steps go this many elements at a time, so a value that is the same everywhere needs only this
// many.
inline constexpr int64_t run_length = 512;

struct Place {
  int64_t offset = 0;
  bool uniform = false;
};

struct Step {
  Primitive primitive;
  const Node* node;  // null for the broadcast that spreads a uniform output
  std::array<Place, 3> operands;
  Place result;
  Extents from;  // the first operand's sizes; for `dimension`, those that it counts
  Extents to;
  int64_t count;  // of the elements to compute
  DType dtype;    // of the result
  // Where a broadcast, a transpose or a slice reads, where a pad writes, and the strides that count an iota.
  Window window;
  Extents index_sizes;  // of a gather or a scatter_add
  size_t axis;          // which that indexes, or along which a sort or a scan goes
  std::array<int64_t, 2>
      scratch;  // of a sort or a scan: room for single numbers, since `map` writes whole granules
};

struct Plan {
  std::vector<Extents> input_sizes;
  std::vector<int64_t> inputs;  // offsets; no step overwrites an input
  std::vector<Step> once;       // those that depend on no input
  std::vector<Step> steps;
  std::vector<int64_t> outputs;
  std::vector<int64_t> output_counts;
  int64_t total = 0;
};

// Each value starts at a multiple of `granule` elements, and has room up to the next.
Plan make_plan(const Graph& graph, std::vector<Extents> input_sizes, int64_t granule);

}  // namespace prim
