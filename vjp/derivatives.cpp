#include "prim/vjp/derivatives.h"

#include "prim/composite_rules/composites.h"
#include "prim/vjp/reverse.h"

namespace prim {
namespace {

// A rowwise op's labels come last among its inputs, and have no gradient.
template <class T>
std::vector<T> without_labels(const Op& op, std::vector<T> by_input) {
  while (op.form == Form::rowwise && op.input(by_input.size() - 1).dtype) by_input.pop_back();
  return by_input;
}

}  // namespace

std::string backward_name(const Op& op) { return op.name + "_backward"; }

void declare_backward(Catalogue& catalogue, std::string_view op) {
  const Op& forward = catalogue.at(op);
  if (forward.results.size() > 1) fail("{}: only an op with one result can have a backward op", op);
  Op backward{.name = backward_name(forward),
              .summary = "the gradient of " + forward.name,
              .form = forward.form,
              .inputs = forward.inputs,
              .attributes = forward.attributes,
              .listed = false};
  backward.inputs.push_back({"dy"});
  // The op is looked up when these run, so that a copy of the catalogue sees its own edits.
  backward.infer = [name = forward.name](const Instance& node) {
    const Op& op = node.catalogue.at(name);
    const auto inputs = node.operands.first(node.operands.size() - 1);
    if (op.infer) {
      const TensorType result = result_types({node.catalogue, op, inputs, node.attributes, {}})[0];
      if (node.operands.back() != result)
        fail("{}: dy is {}, but must be {}", node.op.name, to_string(node.operands.back()),
             to_string(result));
    }
    return without_labels(op, std::vector(inputs.begin(), inputs.end()));
  };
  backward.rule = [name = forward.name](const Values& values, const Attributes& attributes) {
    const Values operands(values.begin(), values.end() - 1);
    const Op& op = values[0].builder().catalogue().at(name);
    return without_labels(op, or_zeros(composite_vjp(op, operands, {values.back()}, attributes), operands));
  };
  catalogue.add(std::move(backward));
}

const Catalogue& builtin_catalogue() {
  static const Catalogue catalogue = [] {
    Catalogue ops;
    declare_primitives(ops);
    declare_activations(ops);
    declare_special_functions(ops);
    declare_row_ops(ops);
    declare_arithmetic(ops);
    declare_trigonometry(ops);
    declare_norms(ops);
    declare_losses(ops);
    declare_reductions(ops);
    declare_indexing(ops);
    declare_shape_ops(ops);
    declare_products(ops);
    declare_convolutions(ops);
    declare_attention(ops);
    declare_fallbacks(ops);
    define_partials(ops);
    define_structural_vjps(ops);
    define_activation_vjps(ops);
    define_function_vjps(ops);
    define_row_vjps(ops);
    define_array_vjps(ops);
    define_network_vjps(ops);

    for (const Op* op : ops.listed()) {
      if (op->form == Form::rowwise || (!op->is_primitive() && op->form == Form::elementwise && !op->infer))
        declare_backward(ops, op->name);
    }
    return ops;
  }();
  return catalogue;
}

}  // namespace prim
