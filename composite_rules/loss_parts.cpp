#include "prim/composite_rules/loss_parts.h"

namespace prim::row_parts {

AttributeSpec reduction(const std::string& fallback) {
  AttributeSpec spec{"reduction", fallback};
  for (const std::string how : {"none", "mean", "sum"}) {
    if (how != fallback) spec.trials.emplace_back(how);
  }
  return spec;
}

Value total_of(Value x) { return reshape(sum(x, axes_from(0, x.shape())), {}); }

Value reduced(Value losses, const Attributes& attributes) {
  const std::string& how = attributes.text("reduction");
  if (how == "none") return losses;
  const Value total = total_of(losses);
  return how == "sum" ? total : total / count_like(total, losses.shape());
}

Values aligned(std::string_view op, const Values& inputs) {
  const DType dtype = inputs[0].dtype();
  require_float(op, inputs[0].builder().catalogue().at(op).inputs[0].name, dtype);
  Shape shape;
  for (const Value input : inputs) shape = broadcast_shapes(shape, input.shape(), op);
  Values fitted;
  for (const Value input : inputs) fitted.push_back(broadcast(convert(input, dtype), shape));
  return fitted;
}

Values aligned_to_first(std::string_view op, const Values& inputs) {
  const Shape shape = inputs[0].shape();
  for (size_t i = 1; i < inputs.size(); ++i) {
    if (broadcast_shapes(shape, inputs[i].shape(), op) == shape) continue;
    fail("{}: {} has shape {}, which does not stretch to x's shape {}", op,
         inputs[0].builder().catalogue().at(op).inputs[i].name, to_string(inputs[i].shape()),
         to_string(shape));
  }
  return aligned(op, inputs);
}

}  // namespace prim::row_parts
