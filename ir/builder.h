// Appends checked nodes to a graph.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "prim/ir/graph.h"

namespace prim {

class Builder;
class Catalogue;

// A value of the graph that is being built. The default Value is absent: reverse mode's symbolic zero.
class Value {
 public:
  Value() = default;
  Value(Builder& builder, ValueId id) : builder_(&builder), id_(id) {}

  bool exists() const { return builder_ != nullptr; }
  Builder& builder() const { return *builder_; }
  ValueId id() const { return id_; }
  TensorType type() const;
  DType dtype() const;
  Shape shape() const;
  bool is(Value other) const { return builder_ == other.builder_ && id_ == other.id_; }

 private:
  Builder* builder_ = nullptr;
  ValueId id_ = 0;
};

using Values = std::vector<Value>;

class Builder {
 public:
  explicit Builder(const Catalogue& catalogue) : catalogue_(catalogue) {}
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  const Catalogue& catalogue() const { return catalogue_; }
  const Graph& graph() const { return graph_; }

  Value input(std::string name, TensorType type);
  // One input for each of another graph's, with its name and type.
  Values inputs_like(const Graph& other);

  // Fills in default attributes and infers the results' types. Inserts nothing: operands must already fit.
  Values emit(const Op& op, std::span<const Value> operands, const Attributes& attributes = {},
              Regions regions = {});

  // Records that the nodes from index `first` on are the lowering of a composite.
  void note_origin(const Node& composite, std::span<const Value> operands, std::span<const Value> results,
                   size_t first);

  Values values(std::span<const ValueId> ids);

  Graph finish(std::span<const Value> outputs) &&;

 private:
  std::vector<ValueId> ids(std::span<const Value> values) const;

  const Catalogue& catalogue_;
  Graph graph_;
};

// Gives the results that stand for a node, given the values that stand for its operands.
using Rewrite = std::function<Values(const Node& node, const Values& operands)>;

// Replays `graph` on `inputs`, node by node, and returns the values that stand for its outputs. Without a
// `rewrite`, nodes are copied, and a lowered composite is put back as the composite.
Values replay(Builder& builder, const Graph& graph, std::span<const Value> inputs,
              const Rewrite& rewrite = {});

}  // namespace prim
