// What small values hold, worked out while the graph is built. ONNX computes shapes and axes with ordinary
// nodes. They are imported as any others are, and read back from the primitives here, with symbols left as
// they are.
#pragma once

#include <optional>
#include <set>
#include <unordered_map>

#include "prim/formats/model.h"
#include "prim/primitives/axes.h"

namespace prim::onnx {

struct Element {
  std::optional<Dim> whole;  // of an integer or a mask, and of a float that is a symbolic size
  double number = 0;         // unless it is symbolic

  bool is_symbolic() const { return whole && !whole->as_constant(); }
};

struct Known {
  enum Obstacle : uint8_t { none, input, symbol, data };

  std::vector<Element> elements;
  std::set<std::string> given;  // they hold only for the values of these inputs that the model is to run on
  Obstacle obstacle = none;
  std::string culprit;  // the input's name
};

Known known_from(const Tensor& tensor, std::set<std::string> given = {});

class Evaluator {
 public:
  // `inputs` says what one of the graph's inputs holds. `relied_on` gathers the inputs whose values are used.
  Evaluator(const Model& model, Builder& builder, std::function<Known(ValueId)> inputs,
            std::set<std::string>& relied_on)
      : model_(model), builder_(builder), inputs_(std::move(inputs)), relied_on_(relied_on) {}

  // For a caller that builds on the answer.
  const Known& operator()(Value value);
  const Known& peek(Value value);
  // The number that fills the value, whatever the model runs on.
  std::optional<double> constant(Value value);
  // Null for an input. It lasts until the next node is added.
  const Node* producer(Value value);

 private:
  // Works the value out, or names one that it needs first.
  std::optional<ValueId> advance(ValueId id);

  const Model& model_;
  Builder& builder_;
  std::function<Known(ValueId)> inputs_;
  std::set<std::string>& relied_on_;
  std::unordered_map<ValueId, Known> known_;
  std::unordered_map<ValueId, ValueId> lowered_;  // a composite's result, as its rule gives it
  std::vector<size_t> producers_;                 // by value: the node's index, plus 1
  size_t indexed_ = 0;
};

}  // namespace prim::onnx
