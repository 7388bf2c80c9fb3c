#include "prim/vjp/derivatives.h"

#include "prim/composite_rules/composites.h"
#include "prim/vjp/reverse.h"

namespace prim {

std::string backward_name(const Op& op) { return op.name + "_backward"; }

void declare_backward(Catalogue& catalogue, std::string_view op) {
  const Op& forward = catalogue.at(op);
  if (forward.infer) fail("{}: only an op whose result has its input's type can have a backward op", op);
  Op backward{.name = backward_name(forward),
              .summary = "the gradient of " + forward.name,
              .form = forward.form,
              .inputs = forward.inputs,
              .attributes = forward.attributes,
              .listed = false};
  backward.inputs.push_back({"dy"});
  backward.infer = [](const Instance& node) {
    return std::vector<TensorType>(node.operands.begin(), node.operands.end() - 1);
  };
  // The op is looked up when the rule runs, so that a copy of the catalogue sees its own edits.
  backward.rule = [name = forward.name](const Values& values, const Attributes& attributes) {
    const Values operands(values.begin(), values.end() - 1);
    const Op& op = values[0].builder().catalogue().at(name);
    return or_zeros(composite_vjp(op, operands, {values.back()}, attributes), operands);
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
    define_primitive_derivatives(ops);
    define_composite_vjps(ops);
    for (const Op* op : ops.listed()) {
      if (!op->is_primitive()) declare_backward(ops, op->name);
    }
    return ops;
  }();
  return catalogue;
}

}  // namespace prim
