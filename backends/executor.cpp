#include "prim/backends/executor.h"

#include <algorithm>
#include <numeric>

#include "prim/backends/buffer_pool.h"
#include "prim/backends/compiler/compiler.h"
#include "prim/composite_rules/decompose.h"
#include "prim/ir/simplify.h"
#include "prim/ir/text.h"
#include "prim/kernels/device.h"
#include "prim/primitives/primitive.h"
#include "prim/primitives/structure.h"

namespace prim {
namespace {

constexpr std::array<std::string_view, 3> via_names{"fused", "decomposed", "compiled"};

class OpByOp final : public Executable {
 public:
  OpByOp(Graph graph, Device device, const KernelFinder& finder, const LaunchFinder& launches)
      : graph_(std::move(graph)),
        device_(device),
        last_uses_(last_uses(graph_)),
        pool_(device),
        values_(graph_.types.size()),
        scalars_(graph_.nodes.size()) {
    const auto kernel_for = [&](std::string_view op) {
      const Kernel kernel = finder(op, device);
      if (kernel == nullptr) fail("{} has no {} kernel in this build", op, name_of(device));
      return kernel;
    };
    copy_ = kernel_for("convert");
    for (const Node& node : graph_.nodes) {
      launches_.push_back(launches ? launches(node) : nullptr);
      kernels_.push_back(needs_kernel(*node.op) && !launches_.back() ? kernel_for(node.op->name) : nullptr);
    }
  }

  void run(std::span<const Tensor> inputs, std::span<const Tensor> outputs) override {
    bind(inputs, outputs);
    for (size_t i = 0; i < graph_.nodes.size(); ++i) {
      const Node& node = graph_.nodes[i];
      if (kernels_[i] != nullptr || launches_[i]) {
        launch(i, inputs, outputs);
      } else {
        values_[node.results[0]] = view(i);
      }
      for (const auto* ids : {&node.operands, &node.results}) {
        for (const ValueId id : *ids) {
          if (last_uses_[id] == i) values_[id].owner.reset();
        }
      }
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Tensor& value = values_[graph_.outputs[i]];
      if (value.data != outputs[i].data || value.strides != outputs[i].strides) copy(value, outputs[i]);
    }
    for (const ValueId id : graph_.outputs) values_[id].owner.reset();
  }

 private:
  struct Scalar {
    double number;
    Tensor tensor;
  };

  void bind(std::span<const Tensor> inputs, std::span<const Tensor> outputs) {
    if (!bound_ || !std::ranges::equal(inputs, input_sizes_, {}, &Tensor::sizes)) {
      bound_ = false;
      input_sizes_.clear();
      for (const Tensor& input : inputs) input_sizes_.push_back(input.sizes);
      bindings_ = bind_symbols(graph_, input_sizes_);
      sizes_.clear();
      for (const TensorType& type : graph_.types) sizes_.push_back(type.shape.evaluate(bindings_));
      bound_ = true;
    }
    if (outputs.size() != graph_.outputs.size()) {
      fail("the graph has {} outputs, but {} were given", graph_.outputs.size(), outputs.size());
    }
    for (size_t i = 0; i < inputs.size(); ++i) {
      require_fit(inputs[i], graph_.inputs[i], graph_.input_names[i]);
      values_[graph_.inputs[i]] = inputs[i];
      values_[graph_.inputs[i]].owner.reset();
    }
    for (size_t i = 0; i < outputs.size(); ++i) require_fit(outputs[i], graph_.outputs[i], "an output");
  }

  void require_fit(const Tensor& tensor, ValueId id, std::string_view name) const {
    if (tensor.dtype == graph_.types[id].dtype && tensor.sizes == sizes_[id] && tensor.device == device_)
      return;
    fail("{} is {} on {}, but must be {} on {}", name,
         to_string(TensorType{tensor.dtype, Shape::of(tensor.sizes)}), name_of(tensor.device),
         to_string(TensorType{graph_.types[id].dtype, Shape::of(sizes_[id])}), name_of(device_));
  }

  void launch(size_t index, std::span<const Tensor> inputs, std::span<const Tensor> outputs) {
    const Node& node = graph_.nodes[index];
    operands_.clear();
    for (const ValueId id : node.operands) operands_.push_back(values_[id]);
    for (const ValueId id : node.results) {
      // A result goes straight to the caller's tensor, unless that is also an input that may yet be read.
      const auto place = std::ranges::find(graph_.outputs, id);
      const Tensor* output =
          place == graph_.outputs.end() ? nullptr : &outputs[place - graph_.outputs.begin()];
      const bool direct = output != nullptr && (graph_.nodes.size() == 1 ||
                                                std::ranges::count(inputs, output->data, &Tensor::data) == 0);
      values_[id] = direct ? *output : pool_.take(graph_.types[id].dtype, sizes_[id]);
      operands_.push_back(values_[id]);
    }
    const std::span<const Tensor> all = operands_;
    if (launches_[index]) {
      launches_[index](all.first(node.operands.size()), all.last(node.results.size()), bindings_);
    } else {
      kernels_[index]({all.first(node.operands.size()), all.last(node.results.size()), node.attributes});
    }
    operands_.clear();
  }

  Tensor view(size_t index) {
    const Node& node = graph_.nodes[index];
    const Extents& sizes = sizes_[node.results[0]];
    if (is(*node.op, Primitive::iota)) return indices(node, sizes);
    if (node.operands.empty()) return scalar(index).broadcast_to(sizes);
    Tensor source = values_[node.operands[0]];
    if (is(*node.op, Primitive::transpose) || is(*node.op, Primitive::slice))
      return windowed(node, source, sizes);
    if (is(*node.op, Primitive::pad)) {
      Tensor padded = pool_.take(source.dtype, sizes);
      copy(scalar(index).broadcast_to(sizes), padded);
      copy(source, windowed(node, padded, source.sizes));
      return padded;
    }
    if (!is(*node.op, Primitive::reshape)) return source.broadcast_to(sizes);
    if (!source.is_contiguous()) {
      Tensor packed = pool_.take(source.dtype, source.sizes);
      copy(source, packed);
      source = std::move(packed);
    }
    source.sizes = sizes;
    source.strides = row_major_strides(sizes);
    return source;
  }

  Tensor windowed(const Node& node, const Tensor& whole, const Extents& sizes) const {
    const Window window = window_of(node, bindings_, whole.sizes, whole.strides, sizes);
    return {whole.address(window.offset), whole.dtype, device_, sizes, window.strides, whole.owner};
  }

  Tensor indices(const Node& node, const Extents& sizes) {
    const size_t axis = normalise_axis(node.attributes.integer("dim"), sizes.size(), "iota");
    Extents line = Extents::filled(sizes.size(), 1);
    line[axis] = sizes[axis];
    std::vector<double> numbers(sizes[axis]);
    std::iota(numbers.begin(), numbers.end(), 0.0);
    const Tensor host = Tensor::of(graph_.types[node.results[0]].dtype, line, numbers);
    const Tensor tensor = pool_.take(host.dtype, line);
    copy_bytes(tensor.data, device_, host.data, Device::cpu, byte_count(host.dtype, line));
    return tensor.broadcast_to(sizes);
  }

  // A constant's or a dimension's number, or the zero that a pad fills with.
  const Tensor& scalar(size_t index) {
    const Node& node = graph_.nodes[index];
    Scalar& scalar = scalars_[index];
    const bool fixed = is(*node.op, Primitive::constant);
    if (fixed && scalar.tensor.owner) return scalar.tensor;
    double number = fixed ? node.attributes.get<Real>("value").to_double() : 0;
    if (is(*node.op, Primitive::dimension))
      number = static_cast<double>(element_count(node.attributes.get<Shape>("of").evaluate(bindings_)));
    if (scalar.tensor.owner && scalar.number == number) return scalar.tensor;
    const Tensor host = Tensor::of(graph_.types[node.results[0]].dtype, {}, {&number, 1});
    scalar = {number,
              {.dtype = host.dtype, .device = device_, .owner = allocate(device_, size_of(host.dtype))}};
    scalar.tensor.data = scalar.tensor.owner.get();
    copy_bytes(scalar.tensor.data, device_, host.data, Device::cpu, size_of(host.dtype));
    return scalar.tensor;
  }

  void copy(const Tensor& from, const Tensor& to) const { copy_({{&from, 1}, {&to, 1}, {}}); }

  Graph graph_;
  Device device_;
  std::vector<size_t> last_uses_;
  std::vector<Kernel> kernels_;  // by node; null for one that only makes a view
  std::vector<Launch> launches_;
  Kernel copy_;
  BufferPool pool_;

  bool bound_ = false;
  std::vector<Extents> input_sizes_;
  Bindings bindings_;
  std::vector<Extents> sizes_;  // by value
  std::vector<Tensor> values_;
  std::vector<Scalar> scalars_;  // by node
  std::vector<Tensor> operands_;
};

}  // namespace

bool needs_kernel(const Op& op) {
  using enum Primitive;
  return std::ranges::none_of(
      std::array{constant, dimension, iota, broadcast, reshape, transpose, slice, pad, stop_gradient},
      [&](Primitive primitive) { return is(op, primitive); });
}

std::string_view name_of(Via via) { return via_names.at(static_cast<size_t>(via)); }

std::optional<Via> find_via(std::string_view name) {
  const auto found = std::ranges::find(via_names, lowercase(name));
  return found == via_names.end() ? std::nullopt : std::optional(static_cast<Via>(found - via_names.begin()));
}

std::unique_ptr<Executable> in_order(Graph graph, Device device, const KernelFinder& kernels,
                                     const LaunchFinder& launches) {
  return std::make_unique<OpByOp>(std::move(graph), device, kernels, launches);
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
  return in_order(simplify(graph), device_, kernels_);
}

std::unique_ptr<Executable> prepare(const Catalogue& catalogue, const Graph& graph, const Backend& backend) {
  return backend.compile(decompose(catalogue, graph, backend.target()));
}

}  // namespace prim
