// The state of reading one model: which value each name stands for, and the graph that is being built.
#pragma once

#include <set>

#include "prim/formats/onnx/file.h"
#include "prim/formats/onnx/known.h"

namespace prim::onnx {

// A node that is valid, for all that we know, but that primcheck cannot express. It may stay as it is.
class Unsupported : public Error {
 public:
  using Error::Error;
};

// The model is past a limit, so no other way of reading it is tried.
class Excessive : public Error {
 public:
  using Error::Error;
};

template <class... Args>
[[noreturn]] void unsupported(fmt::format_string<Args...> format, Args&&... args) {
  throw Unsupported(fmt::format(format, std::forward<Args>(args)...));
}

DType supported_dtype(int64_t element);

// What a name stands for.
struct Wire {
  Value value;
  std::optional<Values> items;  // of a sequence, whose length is known
  bool untyped = false;         // an opaque op's result of no declared type; `value` only holds its place
  std::string refusal;          // why it cannot be used at all
};
using Wires = std::vector<Wire>;

// A graph that is being built: the model's own, or a region's.
class Scope {
 public:
  Scope(const Model& model, Scope* parent);

  // A value of this graph or of one around it, as one of this graph.
  Value local(Value value);

  Builder builder;
  std::shared_ptr<std::set<std::string>> relied_on;  // of the whole model: see Evaluator
  Evaluator known;
  Scope* parent;
  std::map<ValueId, Tensor> constants, given;  // by input
  std::map<ValueId, Value> captured;           // by input: the parent's value

 private:
  Known known_input(ValueId id);

  std::map<ValueId, Value> by_parent_;
};

// A graph whose last inputs stand for these values from around it.
struct Region {
  Graph graph;
  Values captures;
};

class Importer {
 public:
  Importer(const File& file, const LoadOptions& options);
  Model run() &&;

  // A constant as a value of the scope: a plain number if it is one, else a parameter.
  Value constant(Scope& scope, const Tensor& tensor, const std::string& name, bool trainable = false);
  TensorType type_of(const Declared& declared, std::string_view fresh_name);
  // "pass --shape x=2x3", or nothing if no size is dynamic.
  const std::string& shape_request() const { return shape_request_; }
  // Counts a node against the limit.
  void spend();

  const File& file;
  const LoadOptions& options;
  Model model;

 private:
  Value input(const Declared& declared);
  Dim symbol(const std::string& name, std::string_view fresh_name);
  Model finish(const Values& outputs);

  Scope root_;
  std::set<std::string> names_, symbol_names_;
  std::map<std::string, Dim> symbols_;  // by ONNX's name
  std::string shape_request_;
  int64_t budget_;
};

// The names of one graph, or of one call of a function.
class Frame {
 public:
  Frame(Importer& importer, Scope& scope);

  // The graph's outputs, with its nodes added to this scope. It sees this frame's names.
  Wires inlined(const Subgraph& graph, const Wires& inputs) const;
  Region region(const std::vector<TensorType>& inputs,
                const std::function<Values(const Frame& inner, const Values& inputs)>& body) const;
  // The tensor that a wire carries, as a value of this scope.
  Value tensor(const Wire& wire, std::string_view name) const;
  const Wire& wire(const std::string& name) const;
  // Null for a reference that the caller left out.
  const Attr* resolved(const Attr& attribute) const;
  int64_t opset() const;

  Importer& importer;
  Scope& scope;

 private:
  Frame(const Frame& parent, Scope& scope);

  Wires run(const Subgraph& graph, const Wires& inputs);
  void note_types(const Subgraph& graph);
  Wires apply(const Operation& op);
  Wires call_function(const Operation& op, const Function& function);
  Wires keep_opaque(const Operation& op, const std::string& reason);

  const Frame* parent_ = nullptr;
  size_t depth_ = 0;
  const Opsets* opsets_;
  std::map<std::string, const Attr*> arguments_;  // of the function that is being inlined
  std::unordered_map<std::string, Wire> wires_;
  std::unordered_map<std::string, const Declared*> declared_;
};

}  // namespace prim::onnx
