#include "prim/backends/eager/program.h"

#include <algorithm>

#include "prim/backends/eager/overlap.h"
#include "prim/composite_rules/decompose.h"
#include "prim/ir/simplify.h"
#include "prim/kernels/device.h"
#include "prim/primitives/value.h"
#include "prim/vjp/reverse.h"

namespace prim::eager {
namespace {

// An executable holds on to its temporaries. Past this many bytes of them, making a new one for each call
// costs little beside the work, and a cache of programs must not hoard memory.
constexpr size_t most_bytes_kept = size_t{1} << 20;

size_t bytes_of_values(const Graph& graph) {
  size_t total = 0;
  for (const Node& node : graph.nodes) {
    if (!needs_kernel(*node.op)) continue;
    for (const ValueId id : node.results) {
      const auto& [dtype, shape] = graph.types[id];
      total += std::min(byte_count(dtype, shape.evaluate({})), most_bytes_kept + 1);
    }
  }
  return total;
}

Tensor constant_on(Device device, DType dtype, double number) {
  const Tensor host = Tensor::of(dtype, {}, {&number, 1});
  Tensor placed = empty(dtype, {}, device);
  copy_bytes(placed.data, device, host.data, Device::cpu, size_of(dtype));
  return placed;
}

bool is_read(const Graph& graph, ValueId id) {
  return std::ranges::count(graph.outputs, id) != 0 ||
         std::ranges::any_of(graph.nodes,
                             [&](const Node& node) { return std::ranges::count(node.operands, id) != 0; });
}

}  // namespace

Tensor empty(DType dtype, const Extents& sizes, Device device) {
  const size_t bytes = byte_count(dtype, sizes);
  constexpr size_t line = 64;
  // For a small array, an aligned allocation and a second one for its count of owners cost as much as a
  // kernel.
  const bool small = device == Device::cpu && bytes <= size_t{1} << 16;
  std::shared_ptr<void> memory =
      small ? std::make_shared_for_overwrite<std::byte[]>(bytes + line) : allocate(device, bytes);
  auto* start = static_cast<std::byte*>(memory.get());
  start += -reinterpret_cast<uintptr_t>(start) % line;
  return {start, dtype, device, sizes, row_major_strides(sizes), std::move(memory)};
}

void copy_elements(const Tensor& from, const Tensor& to) {
  if (from.device != to.device)
    fail("an array is on {}, but must be on {}", name_of(from.device), name_of(to.device));
  if (from.count() == 0) return;
  if (from.dtype == to.dtype && from.is_contiguous() && to.is_contiguous())
    return copy_bytes(to.data, to.device, from.data, from.device, byte_count(to.dtype, to.sizes));
  require_device(to.device);
  find_kernel("convert", to.device)({{&from, 1}, {&to, 1}, {}});
}

void refuse_as(std::string_view op, const Error& error) {
  std::string_view cause = error.what();
  if (cause.starts_with(fmt::format("{}_:", op))) throw error;
  if (const size_t colon = cause.find(": "); colon < cause.find(' ')) cause.remove_prefix(colon + 2);
  fail("{}: {}", op, cause);
}

Program::Program(std::string name, const Catalogue& catalogue, Graph graph, Device device,
                 KernelFinder kernels, Via via)
    : name_(std::move(name)),
      catalogue_(catalogue),
      device_(device),
      kernels_(std::move(kernels)),
      via_(via),
      backend_(backend_for(via, device, kernels_)),
      graph_(std::move(graph)),
      lowered_(lower(graph_)),
      keeps_executable_(via == Via::compiled || bytes_of_values(lowered_) <= most_bytes_kept) {
  require_device(device);
  const auto type_of = [&](ValueId id) {
    return Type{graph_.types[id].dtype, graph_.types[id].shape.evaluate({})};
  };
  std::ranges::transform(graph_.inputs, std::back_inserter(inputs_), type_of);
  std::ranges::transform(graph_.outputs, std::back_inserter(results_), type_of);
  look_for_single_kernel();
}

Graph Program::lower(const Graph& graph) const {
  return simplify(decompose(catalogue_, graph, backend_->target()));
}

void Program::look_for_single_kernel() {
  if (lowered_.nodes.empty()) return;
  const Node& last = lowered_.nodes.back();
  if (!needs_kernel(*last.op) || last.results != lowered_.outputs) return;
  std::map<ValueId, Feed> known;
  for (size_t i = 0; i < lowered_.inputs.size(); ++i) known[lowered_.inputs[i]] = {i};
  for (const Node& node : std::span(lowered_.nodes).first(lowered_.nodes.size() - 1)) {
    const ValueId id = node.results[0];
    if (is(*node.op, Primitive::broadcast)) {
      known[id] = known.at(node.operands[0]);
    } else if (is(*node.op, Primitive::constant)) {
      const double number = node.attributes.get<Real>("value").to_double();
      known[id].constant = constant_on(device_, lowered_.types[id].dtype, number);
    } else {
      return;
    }
  }
  kernel_ = kernels_(last.op->name, device_);
  overwrites_ = kernel_ != nullptr && (last.op->form == Form::elementwise ||
                                       (last.op->form == Form::rowwise && last.op->runs_in_place()));
  if (last.operands == lowered_.inputs) return;
  for (const ValueId id : last.operands)
    feeds_.emplace_back(known.at(id)).sizes = lowered_.types[id].shape.evaluate({});
}

void Program::launch(std::span<const Tensor> inputs, std::span<const Tensor> outputs) const {
  const Attributes& attributes = lowered_.nodes.back().attributes;
  if (feeds_.empty()) return kernel_({inputs, outputs, attributes});
  std::vector<Tensor> operands;
  operands.reserve(feeds_.size());
  for (const Feed& feed : feeds_)
    operands.push_back((feed.input ? inputs[*feed.input] : feed.constant).broadcast_to(feed.sizes));
  kernel_({operands, outputs, attributes});
}

void Program::execute(std::span<const Tensor> inputs, std::span<const Tensor> outputs) const {
  std::unique_lock lock(mutex_);
  std::unique_ptr<Executable> executable = std::move(idle_);
  lock.unlock();
  if (!executable) executable = backend_->compile(lowered_);
  executable->run(inputs, outputs);
  if (!keeps_executable_) return;
  lock.lock();
  idle_ = std::move(executable);
}

bool Program::takes(std::span<const Tensor> inputs) const {
  return std::ranges::equal(inputs, inputs_, [&](const Tensor& input, const Type& type) {
    return input.device == device_ && input.dtype == type.dtype &&
           std::ranges::equal(input.sizes, type.sizes, std::equal_to());
  });
}

void Program::run(std::span<const Tensor> inputs, std::span<const Tensor> outputs) const {
  in_name_of(name_, [&] { kernel_ != nullptr ? launch(inputs, outputs) : execute(inputs, outputs); });
}

void Program::run_into(std::span<const Tensor> inputs, std::span<const Tensor> outputs) const {
  if (outputs.size() != results_.size())
    fail("{}: has {} results, but {} arrays were given to hold them", name_, results_.size(), outputs.size());
  bool direct = overwrites_;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Tensor& output = outputs[i];
    if (output.dtype != results_[i].dtype || output.sizes != results_[i].sizes || output.device != device_) {
      fail("{}: the result is {} {} on {}, but the array to hold it is {} {} on {}", name_,
           name_of(results_[i].dtype), to_string(results_[i].sizes), name_of(device_), name_of(output.dtype),
           to_string(output.sizes), name_of(output.device));
    }
    if (overlaps_itself(output)) fail("{}: the array to be written repeats its elements", name_);
    for (const Tensor& other : outputs.first(i)) {
      const Overlap shared = overlap(other, output);
      if (shared == Overlap::same || shared == Overlap::partial)
        fail("{}: the arrays to be written overlap one another", name_);
    }
    for (const Tensor& input : inputs) direct = direct && overlap(input, output) <= Overlap::same;
  }
  if (direct) return run(inputs, outputs);
  std::vector<Tensor> fresh;
  for (const Type& result : results_) fresh.push_back(empty(result.dtype, result.sizes, device_));
  run(inputs, fresh);
  for (size_t i = 0; i < outputs.size(); ++i) copy_elements(fresh[i], outputs[i]);
}

void Program::require_overwritable(std::span<const Tensor> inputs) const {
  if (overlaps_itself(inputs[0])) {
    fail("{}_: {} repeats its elements, as a broadcast view does, so it cannot be written; copy it first",
         name_, input_name(0));
  }
  for (size_t i = 1; i < inputs.size(); ++i) {
    if (overlap(inputs[0], inputs[i]) == Overlap::partial) {
      fail("{}_: {} partly overlaps {}, which is to be written; copy one of them first", name_, input_name(i),
           input_name(0));
    }
  }
}

const Program::Pullback& Program::pullback(const std::vector<bool>& wanted,
                                           const std::vector<bool>& given) const {
  const std::lock_guard lock(mutex_);
  std::pair key(wanted, given);
  if (const auto found = pullbacks_.find(key); found != pullbacks_.end()) return found->second;
  Pullback derived = in_name_of(name_, [&] { return derive_pullback(wanted, given); });
  return pullbacks_.emplace(std::move(key), std::move(derived)).first->second;
}

Program::Pullback Program::derive_pullback(const std::vector<bool>& wanted,
                                           const std::vector<bool>& given) const {
  Builder builder(catalogue_);
  const Values inputs = builder.inputs_like(graph_);
  const Values results = replay(builder, graph_, inputs);
  Values by, outputs, cotangents;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (wanted.at(i)) by.push_back(inputs[i]);
  }
  for (size_t i = 0; i < results.size(); ++i) {
    if (!given.at(i)) continue;
    outputs.push_back(results[i]);
    cotangents.push_back(builder.input("the cotangent", results[i].type()));
  }
  const Values slopes = or_zeros(gradients(outputs, cotangents, by), by);
  const Graph whole = simplify(std::move(builder).finish(slopes));

  // An input that only lends its shape is not kept, and so may be overwritten.
  const Graph lowered = lower(whole);
  Pullback pullback;
  Builder lean(catalogue_);
  Values operands;
  for (size_t i = 0; i < whole.inputs.size(); ++i) {
    const TensorType& type = whole.types[whole.inputs[i]];
    const bool own = i < inputs.size();
    const bool needed = !own || is_read(lowered, lowered.inputs[i]);
    if (own && needed) pullback.reads.push_back(i);
    operands.push_back(needed ? lean.input(whole.input_names[i], type) : full(lean, type, 0));
  }
  const Values leaner = replay(lean, whole, operands);
  pullback.program = std::make_shared<const Program>(name_, catalogue_, std::move(lean).finish(leaner),
                                                     device_, kernels_, via_);
  return pullback;
}

}  // namespace prim::eager
