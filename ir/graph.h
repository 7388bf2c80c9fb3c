// The SSA graph that rules build and backends run.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "prim/ir/attribute.h"
#include "prim/ir/shape.h"

namespace prim {

struct Graph;
struct Op;

using ValueId = uint32_t;

// A region sees nothing of the graph around it: what it needs arrives as its op's operands. Passes, liveness
// and reverse mode therefore treat a node with regions like any other node.
using Regions = std::vector<std::shared_ptr<const Graph>>;

struct Node {
  const Op* op;  // owned by a Catalogue, which must outlive the graph
  std::vector<ValueId> operands;
  std::vector<ValueId> results;
  Attributes attributes;  // complete, and in the order of the declaration
  Regions regions;
  // Set by the in-place pass: the places of the operands whose memory the node may overwrite. Only control
  // flow has more than one; another op writes its first result there.
  std::vector<uint32_t> consumed;
};

// A composite that was lowered to nodes[first, last). Reverse mode uses the composite's VJP for that stretch.
struct Origin {
  Node composite;
  size_t first;
  size_t last;
};

struct Graph {
  std::vector<TensorType> types;  // by ValueId
  std::vector<ValueId> inputs;
  std::vector<std::string> input_names;
  std::vector<Node> nodes;  // each after the nodes it reads
  std::vector<ValueId> outputs;
  std::vector<Origin> origins;  // in order, and not overlapping
};

// The symbols' values that give the graph's inputs these sizes. Refuses sizes that do not fit.
Bindings bind_symbols(const Graph& graph, std::span<const Extents> input_sizes);

std::vector<Extents> output_sizes(const Graph& graph, std::span<const Extents> input_sizes);

// For each value, the index of the last node that reads it or, if none does, that makes it. Outputs live on
// to nodes.size().
std::vector<size_t> last_uses(const Graph& graph);

}  // namespace prim
