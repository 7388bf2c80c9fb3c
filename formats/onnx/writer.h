// Builds an ONNX graph, with the nodes that compute its dynamic sizes.
#pragma once

#include <set>

#include "prim/formats/dims.h"
#include "prim/formats/onnx/file.h"
#include "prim/primitives/axes.h"

namespace prim::onnx {

using Names = std::vector<std::string>;
using Attrs = std::vector<Attr>;

// A value of the graph that is being written. ONNX's ops broadcast, so a broadcast is put off for as long as
// may be: the tensor of this name has the shape `held`, which stretches to the type's.
struct Term {
  std::string name;
  TensorType type;
  Shape held = type.shape;
};
using Terms = std::vector<Term>;

// What all the graphs of one file share.
struct Document {
  int64_t opset;
  std::string prefix;  // of the names that are made up; no other name starts with it
  size_t count = 0;
  std::vector<Operation> constants;
  std::map<std::string, std::string> constant_names;  // by dtype, shape and bytes
  std::set<std::string> node_names;

  std::string fresh() { return prefix + std::to_string(count++); }
};

class Writer {
 public:
  explicit Writer(Document& document) : document(document) {}
  // For a subgraph, which sees all that this one has so far.
  Writer inner() const;

  std::string node(std::string type, Names inputs, Attrs attributes = {});
  Names nodes(std::string type, Names inputs, Attrs attributes, size_t outputs);
  // Refuses an opset before this one.
  void require_opset(int64_t opset, std::string_view what) const;

  std::string constant(const Tensor& tensor);
  std::string scalar(DType dtype, double number) { return constant(Tensor::of(dtype, {}, {&number, 1})); }
  std::string integers(const Axes& values);
  // An i64 vector.
  std::string sizes(std::span<const Dim> dims);
  std::string size(const Dim& dim) { return sizes({&dim, 1}); }
  // Lets the term's shape give the symbols that no other has given.
  void note_symbols(const Term& term);

  std::string cast(const std::string& name, DType from, DType to);
  // `from` is the tensor's own shape.
  std::string reshape(const std::string& name, const Shape& from, const Shape& to);
  // The term's tensor, stretched to this shape, or to its type's.
  std::string stretched(const Term& term, const Shape& shape);
  std::string whole(const Term& term) { return stretched(term, term.type.shape); }
  // An op whose list of axes became an input in opset `since`.
  std::string over_axes(std::string type, const std::string& x, const Axes& axes, int64_t since,
                        Attrs attributes = {});

  Document& document;
  Subgraph graph;

 private:
  std::string computed(const DimTree& tree);
  std::string remembered(const std::string& key, const std::function<std::string()>& make);

  std::map<std::string, std::string> made_;                         // by what they are
  std::map<std::string, std::pair<std::string, int64_t>> symbols_;  // a tensor and its axis
};

// Nothing if ONNX has no op for this use of the composite; else the opset that it came in.
std::optional<int64_t> counterpart_since(const Op& op, std::span<const TensorType> operands,
                                         const Attributes& attributes);
Names write_composite(Writer& w, const Node& node, const Terms& in);

// Whether the primitive must go through its fallback.
bool lacks_primitive(const Op& op, DType dtype);
Term write_primitive(Writer& w, const Node& node, const Terms& in, const TensorType& type);

}  // namespace prim::onnx
