#include "prim/backends/block.h"

#include "prim/primitives/control_flow.h"

namespace prim {

Block::Block(const Graph& graph, Runtime& runtime, const KernelFinder& kernels, const LaunchFinder& launches)
    : graph_(graph),
      runtime_(runtime),
      last_uses_(last_uses(graph)),
      steps_(graph.nodes.size()),
      values_(graph.types.size()) {
  for (size_t i = 0; i < steps_.size(); ++i) {
    const Node& node = graph.nodes[i];
    Step& step = steps_[i];
    if (is_control_flow(*node.op)) {
      for (const auto& region : node.regions) step.regions.emplace_back(*region, runtime, kernels, launches);
    } else if (needs_kernel(*node.op)) {
      if (launches) step.launch = launches(node);
      if (!step.launch) step.kernel = kernels(node.op->name, runtime.device);
      if (!step.launch && step.kernel == nullptr)
        fail("{} has no {} kernel in this build", node.op->name, name_of(runtime.device));
    }
  }
  find_destinations();
}

// A chain of ops in place starts in the memory of the result that it ends in.
void Block::find_destinations() {
  destinations_.assign(graph_.types.size(), -1);
  for (int k = static_cast<int>(graph_.outputs.size()) - 1; k >= 0; --k) destinations_[graph_.outputs[k]] = k;
  for (auto node = graph_.nodes.rbegin(); node != graph_.nodes.rend(); ++node) {
    if (!node->consumed.empty() && !is_control_flow(*node->op))
      destinations_[node->operands[node->consumed[0]]] = destinations_[node->results[0]];
  }
}

const Extents& Block::sizes_of(ValueId id) {
  if (edition_ != runtime_.edition) {
    sizes_.clear();
    for (const TensorType& type : graph_.types) sizes_.push_back(type.shape.evaluate(runtime_.bindings));
    edition_ = runtime_.edition;
  }
  return sizes_[id];
}

void Block::run(std::span<Tensor> inputs, std::span<Tensor> results) {
  results_ = results;
  may_fill_.clear();
  for (const Tensor& result : results) {
    // One kernel alone may write where it reads.
    const bool alone = steps_.size() == 1 && steps_[0].regions.empty();
    may_fill_.push_back(result.data != nullptr &&
                        (alone || std::ranges::count(inputs, result.data, &Tensor::data) == 0));
  }
  for (size_t i = 0; i < inputs.size(); ++i) values_[graph_.inputs[i]] = std::move(inputs[i]);
  for (size_t i = 0; i < steps_.size(); ++i) {
    const Node& node = graph_.nodes[i];
    Step& step = steps_[i];
    if (step.kernel != nullptr || step.launch) {
      launch(node, step);
    } else if (step.regions.empty()) {
      values_[node.results[0]] = view(node, step);
    } else {
      is(*node.op, Primitive::loop) ? loop(node, step) : branch(node, step);
    }
    for (const auto* ids : {&node.operands, &node.results}) {
      for (const ValueId id : *ids) {
        if (last_uses_[id] == i) values_[id].owner.reset();
      }
    }
  }
  deliver();
}

void Block::deliver() {
  const std::vector<ValueId>& outputs = graph_.outputs;
  const auto is_there = [&](size_t k) {
    return values_[outputs[k]].data == results_[k].data && values_[outputs[k]].strides == results_[k].strides;
  };
  bool all_there = true;
  for (size_t k = 0; k < outputs.size(); ++k)
    all_there = all_there && results_[k].data != nullptr && is_there(k);
  if (!all_there) {
    operands_.clear();
    for (const ValueId id : outputs) operands_.push_back(values_[id]);
  }
  for (const auto* ids : {&graph_.inputs, &outputs}) {
    for (const ValueId id : *ids) values_[id].owner.reset();
  }
  if (all_there) return;
  // A result that lies over an input must not spoil a view of that input which is yet to be copied.
  const bool overwrites = std::ranges::count(may_fill_, false) != 0 && outputs.size() > 1;
  for (size_t k = 0; k < outputs.size(); ++k) {
    if (results_[k].data == nullptr || (overwrites && !is_there(k)))
      operands_[k] = exclusive(std::move(operands_[k]));
  }
  for (size_t k = 0; k < outputs.size(); ++k) {
    if (results_[k].data == nullptr) {
      results_[k] = std::move(operands_[k]);
    } else if (!is_there(k)) {
      runtime_.copy(operands_[k], results_[k]);
    }
  }
  operands_.clear();
}

Tensor Block::exclusive(Tensor tensor) {
  if (BufferPool::is_sole_holder(tensor) && tensor.is_contiguous()) return tensor;
  Tensor fresh = runtime_.pool.take(tensor.dtype, tensor.sizes);
  runtime_.copy(tensor, fresh);
  return fresh;
}

// With no address if the value has none.
Tensor Block::destination_of(ValueId id) const {
  const int k = destinations_[id];
  if (k < 0 || !may_fill_[k]) return {};
  Tensor place = results_[k];
  place.owner.reset();
  return place;
}

void Block::launch(const Node& node, const Step& step) {
  operands_.clear();
  for (const ValueId id : node.operands) operands_.push_back(values_[id]);
  for (const ValueId id : node.results) {
    if (!node.consumed.empty() && id == node.results[0]) {
      values_[id] = operands_[node.consumed[0]];
    } else {
      values_[id] = destination_of(id);
      if (values_[id].data == nullptr) values_[id] = runtime_.pool.take(graph_.types[id].dtype, sizes_of(id));
    }
    operands_.push_back(values_[id]);
  }
  const auto inputs = std::span<const Tensor>(operands_).first(node.operands.size());
  const auto outputs = std::span<const Tensor>(operands_).last(node.results.size());
  step.launch ? step.launch(inputs, outputs, runtime_.bindings)
              : step.kernel({inputs, outputs, node.attributes});
  operands_.clear();
}

// Those that the node consumes are held by the result alone.
std::vector<Tensor> Block::operands_of(const Node& node, size_t first) {
  std::vector<Tensor> operands;
  for (const ValueId id : std::span(node.operands).subspan(first)) operands.push_back(values_[id]);
  for (const size_t place : node.consumed) values_[node.operands[place]].owner.reset();
  return operands;
}

bool Block::holds(const Tensor& mask) const {
  uint8_t byte = 0;
  copy_bytes(&byte, Device::cpu, mask.data, mask.device, 1);
  return byte != 0;
}

void Block::branch(const Node& node, Step& step) {
  const auto take = [&](Block& region, std::vector<Tensor> operands) {
    std::vector<Tensor> results;
    for (const ValueId id : node.results) {
      values_[id].owner.reset();
      results.push_back(destination_of(id));
    }
    region.run(operands, results);
    for (size_t k = 0; k < results.size(); ++k) values_[node.results[k]] = std::move(results[k]);
  };
  if (!runtime_.rehearsal)
    return take(step.regions[holds(values_[node.operands[0]]) ? 0 : 1], operands_of(node, 1));
  take(step.regions[0], operands_of(node, 1));
  for (const ValueId id : node.results) values_[id].owner.reset();
  for (const size_t place : node.consumed) {
    Tensor& spent = values_[node.operands[place]];
    spent = runtime_.pool.take(spent.dtype, spent.sizes);
  }
  take(step.regions[1], operands_of(node, 1));
}

void Block::loop(const Node& node, Step& step) {
  const size_t carried = node.results.size();
  std::vector<Tensor> state = operands_of(node, 0), lent, next(carried);
  for (size_t k = 0; k < carried; ++k) state[k] = exclusive(std::move(state[k]));
  for (int64_t turn = 0;; ++turn) {
    Tensor goes_on;
    lent = state;
    step.regions[0].run(lent, {&goes_on, 1});
    if (runtime_.rehearsal ? turn == 2 : !holds(goes_on)) break;
    goes_on.owner.reset();
    lent = state;
    for (size_t k = 0; k < carried; ++k) state[k] = next[k] = {};
    step.regions[1].run(lent, next);
    std::ranges::move(next, state.begin());
  }
  for (size_t k = 0; k < carried; ++k) values_[node.results[k]] = std::move(state[k]);
}

}  // namespace prim
