#include "prim/backends/executor.h"

#include <algorithm>

#include "prim/backends/block.h"
#include "prim/backends/compiler/compiler.h"
#include "prim/composite_rules/decompose.h"
#include "prim/ir/simplify.h"
#include "prim/ir/text.h"
#include "prim/kernels/device.h"
#include "prim/primitives/in_place.h"
#include "prim/primitives/primitive.h"

namespace prim {
namespace {

constexpr std::array<std::string_view, 3> via_names{"fused", "decomposed", "compiled"};

class InOrder final : public Executable {
 public:
  InOrder(Graph graph, Device device, const KernelFinder& kernels, const LaunchFinder& launches)
      : graph_(std::move(graph)),
        runtime_{device, kernels("convert", device)},
        block_(graph_, runtime_, kernels, launches) {
    if (runtime_.convert == nullptr) fail("convert has no {} kernel in this build", name_of(device));
  }

  void run(std::span<const Tensor> inputs, std::span<const Tensor> outputs) override {
    bind(inputs);
    if (outputs.size() != graph_.outputs.size()) {
      fail("the graph has {} outputs, but {} were given", graph_.outputs.size(), outputs.size());
    }
    lent_.clear();
    for (size_t i = 0; i < inputs.size(); ++i) lend(inputs[i], graph_.inputs[i], graph_.input_names[i]);
    for (size_t i = 0; i < outputs.size(); ++i) lend(outputs[i], graph_.outputs[i], "an output");
    block_.run(std::span(lent_).first(inputs.size()), std::span(lent_).last(outputs.size()));
  }

  size_t rehearse(std::span<const Extents> input_sizes) {
    runtime_.rehearsal = true;
    const std::vector<Extents> sizes = output_sizes(graph_, input_sizes);
    std::vector<Tensor> inputs, outputs;
    for (size_t i = 0; i < input_sizes.size(); ++i)
      inputs.push_back(runtime_.pool.take(graph_.types[graph_.inputs[i]].dtype, input_sizes[i]));
    for (size_t i = 0; i < sizes.size(); ++i)
      outputs.push_back(runtime_.pool.take(graph_.types[graph_.outputs[i]].dtype, sizes[i]));
    run(inputs, outputs);
    return runtime_.pool.peak_bytes();
  }

 private:
  void bind(std::span<const Tensor> inputs) {
    if (bound_ && std::ranges::equal(inputs, input_sizes_, {}, &Tensor::sizes)) return;
    bound_ = false;
    input_sizes_.clear();
    for (const Tensor& input : inputs) input_sizes_.push_back(input.sizes);
    runtime_.bindings = bind_symbols(graph_, input_sizes_);
    ++runtime_.edition;
    bound_ = true;
  }

  void lend(const Tensor& tensor, ValueId id, std::string_view name) {
    const Extents& sizes = block_.sizes_of(id);
    if (tensor.dtype != graph_.types[id].dtype || tensor.sizes != sizes || tensor.device != runtime_.device) {
      fail("{} is {} on {}, but must be {} on {}", name,
           to_string(TensorType{tensor.dtype, Shape::of(tensor.sizes)}), name_of(tensor.device),
           to_string(TensorType{graph_.types[id].dtype, Shape::of(sizes)}), name_of(runtime_.device));
    }
    lent_.push_back({tensor.data, tensor.dtype, tensor.device, tensor.sizes, tensor.strides});
  }

  Graph graph_;
  Runtime runtime_;
  Block block_;
  bool bound_ = false;
  std::vector<Extents> input_sizes_;
  std::vector<Tensor> lent_;  // the caller's inputs and outputs
};

}  // namespace

bool needs_kernel(const Op& op) {
  using enum Primitive;
  return !is_view(op) && std::ranges::none_of(std::array{constant, dimension, iota, pad},
                                              [&](Primitive primitive) { return is(op, primitive); });
}

std::string_view name_of(Via via) { return via_names.at(static_cast<size_t>(via)); }

std::optional<Via> find_via(std::string_view name) {
  const auto found = std::ranges::find(via_names, lowercase(name));
  return found == via_names.end() ? std::nullopt : std::optional(static_cast<Via>(found - via_names.begin()));
}

std::unique_ptr<Executable> in_order(Graph graph, Device device, const KernelFinder& kernels,
                                     const LaunchFinder& launches) {
  return std::make_unique<InOrder>(std::move(graph), device, kernels, launches);
}

size_t peak_bytes(Graph graph, std::span<const Extents> input_sizes) {
  const auto idle = [](std::string_view, Device) -> Kernel { return [](const KernelCall&) {}; };
  return InOrder(std::move(graph), Device::cpu, idle, {}).rehearse(input_sizes);
}

std::shared_ptr<const Backend> backend_for(Via via, Device device, KernelFinder kernels) {
  if (via == Via::compiled) return std::make_shared<Compiler>(device);
  return std::make_shared<Executor>(via, device, std::move(kernels));
}

Target Executor::target() const {
  if (via_ == Via::decomposed) return {};
  return {[kernels = kernels_, device = device_](const Op& op, std::span<const TensorType> operands,
                                                 const Attributes&) {
    // Fused kernels are for floats.
    return kernels(op.name, device) != nullptr && (!op.integers || is_float(operands[0].dtype));
  }};
}

std::unique_ptr<Executable> Executor::compile(Graph graph) const {
  return in_order(in_place(simplify(graph)), device_, kernels_);
}

std::unique_ptr<Executable> prepare(const Catalogue& catalogue, const Graph& graph, const Backend& backend) {
  return backend.compile(decompose(catalogue, graph, backend.target()));
}

}  // namespace prim
