#include "prim/vjp/specimens.h"

#include <algorithm>

#include "prim/vjp/reverse.h"

namespace prim {
namespace {

struct Use {
  std::vector<TensorType> inputs;
  Attributes attributes;
};

DType dtype_for(const Input& input, DType dtype) {
  return input.boolean ? DType::boolean : input.dtype.value_or(dtype);
}

std::vector<Use> examples_of(const Op& op, DType dtype) {
  std::vector<Use> uses;
  for (const Example& example : op.examples) {
    Use& use = uses.emplace_back(Use{{}, example.attributes});
    for (size_t i = 0; i < example.shapes.size(); ++i) {
      const bool fixed = i < example.values.size() && !is_float(example.values[i].dtype);
      use.inputs.push_back(
          {fixed ? example.values[i].dtype : dtype_for(op.input(i), dtype), Shape::of(example.shapes[i])});
    }
  }
  return uses;
}

std::vector<Use> trials_of(const Catalogue& catalogue, const Op& op, DType dtype) {
  const Dim rows = Dim::symbol("rows");
  const Dim columns = Dim::symbol("columns");
  Use plain;
  for (const Input& input : op.inputs) {
    // A row op's input with a dtype of its own is a label for each row.
    const bool per_row = op.form == Form::rowwise && input.dtype;
    const Shape shape = input.per_column ? Shape{columns} : per_row ? Shape{rows} : Shape{rows, columns};
    plain.inputs.push_back({dtype_for(input, dtype), shape});
  }
  std::vector<Use> uses{plain};
  for (const AttributeSpec& spec : op.attributes) {
    for (const Attribute& trial : spec.trials) {
      const Use varied{plain.inputs, {{spec.name, trial}}};
      try {
        graph_of(catalogue, op, varied.inputs, varied.attributes);
        uses.push_back(varied);
      } catch (const Error&) {
        continue;  // this value does not go with these shapes, or with the other attributes' defaults
      }
    }
  }
  return uses;
}

bool has_gradient(const Graph& graph) {
  const auto holds_floats = [&](ValueId id) { return is_float(graph.types[id].dtype); };
  return std::ranges::any_of(graph.inputs, holds_floats) && std::ranges::any_of(graph.outputs, holds_floats);
}

}  // namespace

std::vector<Graph> specimens_of(const Catalogue& catalogue, const Op& op, DType dtype, int order) {
  std::vector<Graph> graphs;
  for (const auto& [inputs, attributes] :
       op.form == Form::general ? examples_of(op, dtype) : trials_of(catalogue, op, dtype)) {
    if (order == 0 || has_gradient(graph_of(catalogue, op, inputs, attributes)))
      graphs.push_back(derivative_of(catalogue, op, inputs, attributes, order));
  }
  return graphs;
}

std::vector<Specimen> specimens_of(const Catalogue& catalogue, std::span<const Op* const> ops,
                                   std::span<const DType> dtypes) {
  std::vector<Specimen> specimens;
  for (const Op* op : ops) {
    for (const DType dtype : dtypes) {
      for (const int order : {0, 1}) {
        for (Graph& graph : specimens_of(catalogue, *op, dtype, order))
          specimens.push_back({op->name, std::move(graph)});
      }
    }
  }
  return specimens;
}

}  // namespace prim
