#include "prim/checker/user/plain.h"

namespace prim {

Callable plain_callable(std::vector<PlainFunction> passes) {
  return [passes = std::move(passes)](const Call& call) {
    Extents sizes = call.inputs[0].sizes;
    if (call.op.form == Form::rowwise) {
      sizes.pop_back();
      sizes = {element_count(sizes), call.inputs[0].sizes.back()};
    } else {
      sizes = {element_count(sizes)};
    }
    std::vector<void*> pointers;
    pointers.reserve(call.inputs.size() + call.outputs.size());
    for (const std::span<const Tensor> tensors : {call.inputs, call.outputs}) {
      for (const Tensor& tensor : tensors) pointers.push_back(tensor.data);
    }
    passes.at(call.order)(pointers, {sizes.begin(), sizes.end()});
  };
}

void require_last_axis(const Op& op, const Attributes& attributes) {
  if (op.form == Form::general) {
    fail("{} is neither elementwise nor over the last axis, so its kernel needs prim/plugin.h", op.name);
  }
  const Attribute* dim = attributes.find("dim");
  if (dim != nullptr && *dim != Attribute(int64_t{-1}) && *dim != Attribute(std::vector<int64_t>{-1}))
    fail("{}: a plain kernel works on the last axis; for dim={} use prim/plugin.h", op.name, to_string(*dim));
}

PlainParameters plain_parameters(const Op& op, int order) {
  PlainParameters parameters;
  std::vector<std::string> gradients;
  for (const Input& input : op.inputs) {
    parameters.names.push_back(input.name);
    if (!input.boolean && !input.dtype) gradients.push_back(input.name);
  }
  parameters.names.emplace_back(order == 0 ? "y" : "dy");
  for (int level = 2; level <= order + 1; ++level) {
    for (const std::string& name : gradients)
      parameters.names.push_back(std::string(level > order ? 1 : level, 'd') + name);
  }
  parameters.outputs = order == 0 ? 1 : gradients.size();
  parameters.sizes = op.form == Form::rowwise ? 2 : 1;
  if (op.form == Form::rowwise) parameters.names.emplace_back("rows");
  parameters.names.emplace_back(op.form == Form::rowwise ? "cols" : "n");
  return parameters;
}

}  // namespace prim
