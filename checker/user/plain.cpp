#include "prim/checker/user/plain.h"

#include "prim/kernels/device.h"

namespace prim {

Callable plain_callable(std::vector<PlainFunction> passes, bool saves_result) {
  return [passes = std::move(passes), saves_result, saved = std::shared_ptr<void>(),
          saved_bytes = size_t{0}](const Call& call) mutable {
    const Tensor& first = call.inputs[0];
    std::vector<int64_t> sizes{first.count()};
    if (call.op.form == Form::rowwise) {
      Extents leading = first.sizes;
      leading.pop_back();
      sizes = {element_count(leading), first.sizes.back()};
    }
    std::vector<void*> pointers;
    for (const Tensor& input : call.inputs) pointers.push_back(input.data);
    if (saves_result && call.order > 0) {
      const size_t bytes = byte_count(call.outputs[0].dtype, first.sizes);
      if (!saved || bytes > saved_bytes) saved = allocate(first.device, saved_bytes = bytes);
      pointers.insert(pointers.begin() + std::ssize(call.op.inputs), saved.get());
      passes[0](std::span(pointers).first(call.op.inputs.size() + 1), sizes);
    }
    for (const Tensor& output : call.outputs) pointers.push_back(output.data);
    passes.at(call.order)(pointers, sizes);
  };
}

void require_last_axis(const Op& op, const Attributes& attributes) {
  if (op.form == Form::general) {
    fail("{} is neither elementwise nor over the last axis, so its kernel needs prim/plugin.h", op.name);
  }
  const auto* dim = std::get_if<int64_t>(attributes.find("dim"));
  if (dim != nullptr && *dim != -1)
    fail("{}: a plain kernel works on the last axis; for dim={} use prim/plugin.h", op.name, *dim);
}

PlainParameters plain_parameters(const Op& op, int order, bool saves_result) {
  PlainParameters parameters;
  std::vector<std::string> gradients;
  for (const Input& input : op.inputs) {
    parameters.names.push_back(input.name);
    if (!input.boolean) gradients.push_back(input.name);
  }
  if (order == 0 || saves_result) parameters.names.emplace_back("y");
  if (order > 0) parameters.names.emplace_back("dy");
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
