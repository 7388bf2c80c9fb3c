#include "prim/programs/run.h"

#include "prim/backends/compiler/compiler.h"
#include "prim/composite_rules/decompose.h"
#include "prim/formats/model_passes.h"
#include "prim/ir/simplify.h"
#include "prim/ir/text.h"
#include "prim/primitives/in_place.h"
#include "prim/programs/hoisting.h"

namespace prim {
namespace {

std::vector<Extents> sizes_of(std::span<const Tensor> tensors) {
  std::vector<Extents> sizes;
  for (const Tensor& tensor : tensors) sizes.push_back(tensor.sizes);
  return sizes;
}

}  // namespace

PeakMemory peak_memory(const Graph& graph, std::span<const Extents> input_sizes) {
  const Graph needed = simplify(graph);
  return {peak_bytes(needed, input_sizes), peak_bytes(in_place(needed), input_sizes)};
}

std::string to_string(const PeakMemory& memory) {
  return fmt::format("peak memory: {} bytes before the in-place pass, {} after", memory.before, memory.after);
}

std::vector<Tensor> arguments_for(const Model& model, const ModelFunction& function, const Tensors& inputs,
                                  size_t count) {
  const Graph& graph = function.graph;
  std::vector<std::string> names;
  std::vector<Tensor> arguments;
  const auto is_given = [&](size_t i) { return !model.parameters.contains(graph.input_names[i]); };
  for (size_t i = 0; i < count; ++i) {
    if (is_given(i)) names.push_back(graph.input_names[i]);
  }
  for (const auto& [name, tensor] : inputs) {
    if (std::ranges::count(names, name) == 0) throw unknown_name("input", name, names);
  }
  for (size_t i = 0; i < count; ++i) {
    const std::string& name = graph.input_names[i];
    const TensorType& type = graph.types[graph.inputs[i]];
    const Tensors& source = is_given(i) ? inputs : model.parameters;
    const auto found = source.find(name);
    if (found == source.end()) {
      fail("the input {}, of type {}, is missing; the model takes: {}", prim::quoted(name), to_string(type),
           join(names, ", "));
    }
    if (found->second.dtype != type.dtype)
      fail("{} is {}, but the model takes {}", name, name_of(found->second.dtype), to_string(type));
    if (is_given(i)) require_as_fixed(model, name, found->second);
    arguments.push_back(found->second);
  }
  return arguments;
}

std::vector<Tensor> results_of(Executable& executable, const Graph& graph, std::span<const Tensor> inputs) {
  std::vector<Tensor> outputs;
  for (const Extents& sizes : output_sizes(graph, sizes_of(inputs)))
    outputs.push_back(Tensor::empty(graph.types[graph.outputs[outputs.size()]].dtype, sizes));
  executable.run(inputs, outputs);
  return outputs;
}

ModelRunner::ModelRunner(const Model& model, const RunOptions& options)
    : model_(only_function(model, options.function)), via_(options.via) {
  verify_names(model_);
  require_understood(model_, model_.functions[0]);
  Graph& graph = model_.functions[0].graph;
  if (via_ == Via::decomposed) graph = without_origins(std::move(graph));
  const std::shared_ptr<const Backend> backend = backend_for(via_, Device::cpu);
  std::vector<bool> fixed;
  std::vector<Tensor> parameters;
  for (const std::string& name : graph.input_names) {
    fixed.push_back(model_.parameters.contains(name));
    if (fixed.back()) parameters.push_back(model_.parameters.at(name));
  }
  Hoisted parts = hoist(simplify(decompose(*model_.catalogue, graph, backend->target())), fixed);
  hoisted_ = results_of(*Executor(Via::fused, Device::cpu).compile(parts.once), parts.once, parameters);
  graph = std::move(parts.rest);
  executable_ = backend->compile(graph);
}

std::vector<Tensor> ModelRunner::arguments(const Tensors& inputs) const {
  const ModelFunction& function = model_.functions[0];
  std::vector<Tensor> all =
      arguments_for(model_, function, inputs, function.graph.inputs.size() - hoisted_.size());
  all.insert(all.end(), hoisted_.begin(), hoisted_.end());
  return all;
}

std::vector<Tensor> ModelRunner::run(const Tensors& inputs) {
  return results_of(*executable_, model_.functions[0].graph, arguments(inputs));
}

PeakMemory ModelRunner::memory(const Tensors& inputs) const {
  const Graph& graph = model_.functions[0].graph;
  return peak_memory(via_ == Via::compiled ? fusion_plan(graph, Device::cpu) : graph,
                     sizes_of(arguments(inputs)));
}

}  // namespace prim
