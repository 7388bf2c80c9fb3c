// How a rule sees one ONNX node. What it does not read, it has not understood, and the node is refused.
#pragma once

#include <cmath>

#include "prim/composite_rules/array_parts.h"
#include "prim/formats/onnx/importer.h"
#include "prim/formats/onnx/sizes.h"

namespace prim::onnx {

class Call;
using Numbers = std::vector<double>;

// A function from a node to its results.
class Rule {
 public:
  Rule(const char* types, Value (*one)(Call&)) : types(types), one_(one) {}
  Rule(const char* types, Values (*several)(Call&)) : types(types), several_(several) {}
  Rule(const char* types, Wire (*wire)(Call&)) : types(types), wire_(wire) {}

  Wires operator()(Call& call) const;

  const char* types;  // with spaces between them

 private:
  Value (*one_)(Call&) = nullptr;
  Values (*several_)(Call&) = nullptr;
  Wire (*wire_)(Call&) = nullptr;
};
using Rules = std::vector<Rule>;

Rules elementwise_rules();
Rules reduction_rules();
Rules shape_rules();
Rules indexing_rules();
Rules network_rules();
Rules window_rules();
Rules attention_rules();
Rules recurrent_rules();
Rules resampling_rules();
Rules quantisation_rules();
Rules signal_rules();
Rules control_flow_rules();

const Rule* find_rule(std::string_view type);
// Whether the op's first result has the type of its first input.
bool keeps_type(std::string_view type);

class Call {
 public:
  Call(const Frame& frame, const Operation& op);
  Wires run(const Rule& rule) &&;

  // Inputs, by place.
  size_t count() const { return op.inputs.size(); }
  bool has(size_t i) const;
  const Wire& wire(size_t i);
  Value operator[](size_t i);
  Value floats(size_t i);
  Values from(size_t first);
  // Counted from the front along an axis of this size, as i64.
  Value indices(size_t i, const Dim& size);

  // What inputs hold, for those that set a shape or an axis.
  Dims sizes(size_t i);
  Axes integers(size_t i);
  Numbers numbers(size_t i);
  Dim size(size_t i);
  int64_t integer(size_t i);
  double number(size_t i);
  // An input's one number, if it is the same whatever the model runs on.
  std::optional<double> constant(size_t i) { return frame.scope.known.constant((*this)[i]); }
  // A size that the rule cannot leave symbolic.
  int64_t fixed(const Dim& size) const;

  // Attributes, by name. One with no fallback is required.
  bool has(std::string_view name) const { return find(name) != nullptr; }
  int64_t integer(std::string_view name, std::optional<int64_t> fallback = {});
  double number(std::string_view name, std::optional<double> fallback = {});
  Axes integers(std::string_view name, std::optional<Axes> fallback = {});
  Numbers numbers(std::string_view name, std::optional<Numbers> fallback = {});
  std::string text(std::string_view name);
  std::vector<std::string> texts(std::string_view name, std::vector<std::string> fallback);
  bool flag(std::string_view name, bool fallback = false);
  // One of the words in `choices`, of which the first is the default.
  std::string choice(std::string_view name, std::string_view choices);
  DType dtype(std::string_view name, std::optional<DType> fallback = {});
  Tensor tensor(std::string_view name);
  const Subgraph& graph(std::string_view name);
  // Counted from the front.
  int64_t axis(Value x, std::optional<int64_t> fallback = {}, std::string_view name = "axis");
  // A list that became input i in opset `since`. It is empty if it is left out.
  Axes list(std::string_view name, size_t i, int64_t since);
  // For an attribute that cannot change the result.
  void accept(std::string_view name);

  bool wants(size_t output) const { return output < op.outputs.size() && !op.outputs[output].empty(); }
  bool is(std::string_view type) const { return op.type == type; }
  Value table(const Tensor& tensor) const {
    return frame.importer.constant(frame.scope, tensor, op.outputs.at(0));
  }
  Value scalar(DType dtype, double number) const { return full(builder, {dtype, {}}, number); }

  const Frame& frame;
  const Operation& op;
  Builder& builder;
  const int64_t opset;

 private:
  const Attr* find(std::string_view name) const;
  template <class T>
  T attribute(std::string_view name, std::optional<T> fallback, std::string_view kind);
  const std::vector<Element>& elements(size_t i, bool single = false);
  void require_all_read() const;

  std::vector<bool> read_;
  std::set<std::string, std::less<>> consumed_;
};

// A composite with any number of operands and results.
Values applied(std::string_view op, const Values& operands, const Attributes& attributes = {});
void require_rank(Value x, int64_t least, int64_t most);
// f16 and bf16 as f32, so that a rule of several steps rounds once.
inline Value widened(Value x) { return convert(x, compute_type(x.dtype())); }
Axes axes_from(int64_t first, int64_t end);
// The composite, whose error near 0 is absolute. For a model that is about to run, it is relative there too.
Value log_probabilities(const Call& c, Value x, int64_t axis);
Value broadcast_product(Value a, Value b);
// The composite that an exporter has spelled out, of which y is the last step; or else y.
Value recognised(Evaluator& known, Value y);

// The final states and then the stacked slices, after `count` steps. The step takes its number, the states
// and its captures, and gives the next states and then the slices.
Values scan(Builder& builder, const Region& step, const Values& states, const Dim& count);

// Convolution of these operands, by the node's attributes.
Value convolution(Call& c, const Values& operands);

}  // namespace prim::onnx
