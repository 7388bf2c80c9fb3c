#include "prim/programs/check.h"

#include <bit>
#include <chrono>
#include <deque>

#include "prim/checker/random.h"
#include "prim/composite_rules/target.h"
#include "prim/formats/model_passes.h"
#include "prim/ir/text.h"
#include "prim/kernels/cpu/machine.h"
#include "prim/kernels/device.h"
#include "prim/primitives/control_flow.h"
#include "prim/programs/node_trial.h"
#include "prim/programs/run.h"

namespace prim {
namespace {

// Inputs are drawn again while some branch has not been taken.
constexpr int most_draws = 8;
// In a loop, an op is judged on this many turns, and then on each whose number is a power of two.
constexpr uint64_t first_turns = 8;

struct Parted {};

// nodes[first, last) as a graph with the operands and the results of `whole`.
Graph part_of(const Graph& graph, const Node& whole, std::span<const Node> nodes) {
  Graph part;
  std::map<ValueId, ValueId> renamed;
  const auto define = [&](ValueId id) {
    part.types.push_back(graph.types[id]);
    return renamed[id] = part.types.size() - 1;
  };
  for (const ValueId id : whole.operands) part.inputs.push_back(define(id));
  part.input_names.resize(part.inputs.size());
  for (Node node : nodes) {
    for (ValueId& id : node.operands) id = renamed.at(id);
    for (ValueId& id : node.results) id = define(id);
    part.nodes.push_back(std::move(node));
  }
  for (const ValueId id : whole.results) part.outputs.push_back(renamed.at(id));
  return part;
}

// A batch has 2 elements, and another unknown size 16. Integers are 0 or 1, which serve as tokens, masks and
// indices alike; a lone one, which may count a loop's turns, is 1.
Tensors with_drawn_inputs(const Model& model, const ModelFunction& function, Tensors inputs, Random random) {
  const Graph& graph = function.graph;
  Bindings bindings;
  for (const bool given : {true, false}) {
    for (const size_t i : model.given_inputs(function)) {
      const Shape& shape = graph.types[graph.inputs[i]].shape;
      const auto tensor = inputs.find(graph.input_names[i]);
      if (given && (tensor == inputs.end() || tensor->second.sizes.size() != shape.rank())) continue;
      for (size_t axis = 0; axis < shape.rank(); ++axis) {
        if (const auto symbol = shape[axis].as_symbol())
          bindings.emplace(*symbol, given ? tensor->second.sizes[axis] : (axis == 0 ? 2 : 16));
      }
    }
  }
  for (const size_t i : model.given_inputs(function)) {
    if (inputs.contains(graph.input_names[i])) continue;
    const auto& [dtype, shape] = graph.types[graph.inputs[i]];
    const Extents sizes = shape.evaluate(bindings);
    std::vector<double> values(element_count(sizes));
    const double centre = random.uniform(-1, 1);
    for (double& value : values) {
      const bool counts = values.size() == 1 && dtype != DType::boolean;
      value = is_float(dtype) ? centre + random.normal() : static_cast<double>(counts ? 1 : random.below(2));
    }
    inputs.emplace(graph.input_names[i], Tensor::of(dtype, sizes, values));
  }
  return inputs;
}

class ModelCheck {
 public:
  ModelCheck(const Model& model, const ModelCheckOptions& options) : model_(model), options_(options) {}

  Report run() && {
    const auto start = std::chrono::steady_clock::now();
    const ModelFunction& function = model_.function(options_.function);
    require_understood(model_, function);
    const Graph graph = on_trial(function.graph, "");
    const auto executable = in_order(graph, Device::cpu, options_.kernels, [&](const Node& node) -> Launch {
      return std::bind_front(&ModelCheck::visit, this, std::ref(stops_[node.attributes.integer("stop")]));
    });
    const auto is_unreached = [](const Stop& stop) { return stop.visits == 0; };
    try {
      for (int draw = 0; draw == 0 || (draw < most_draws && std::ranges::any_of(stops_, is_unreached));
           ++draw) {
        const Tensors inputs =
            with_drawn_inputs(model_, function, options_.inputs, Random(options_.seed).fork(draw));
        results_of(*executable, graph, arguments_for(model_, function, inputs, graph.inputs.size()));
        if (inputs.size() == options_.inputs.size()) break;
      }
      for (const Stop& stop : stops_) {
        if (is_unreached(stop))
          result_for(stop, Via::fused, "not reached").notes.push_back(stop.description + " never ran");
      }
    } catch (const Parted&) {  // NOLINT(bugprone-empty-catch): the finding is among the results
    }
    Report report{.seed = options_.seed,
                  .seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(),
                  .machine = fmt::format("{}, {}", device_name(Device::cpu), name_of(active_isa())),
                  .results = {results_.begin(), results_.end()}};
    report.settle();
    return report;
  }

 private:
  struct Stop {
    NodeTrial trial;
    const Op* op;
    DType dtype;
    std::string description;
    uint64_t visits = 0;
  };

  // The graph with its composites put back. Each node that computes has its place in `stops_` as an
  // attribute.
  Graph on_trial(const Graph& graph, const std::string& place) {
    Graph result{graph.types, graph.inputs, graph.input_names, {}, graph.outputs};
    auto origin = graph.origins.begin();
    for (size_t next = 0; next < graph.nodes.size();) {
      const bool remembered = origin != graph.origins.end() && origin->first == next;
      const auto written = std::span(graph.nodes).subspan(next, remembered ? origin->last - next : 1);
      const std::string name = fmt::format("{}nodes[{}]", place, result.nodes.size());
      Node& node = result.nodes.emplace_back(remembered ? (origin++)->composite : written[0]);
      next += written.size();
      for (size_t k = 0; k < node.regions.size(); ++k)
        node.regions[k] = std::make_shared<const Graph>(
            on_trial(*node.regions[k], fmt::format("{}.regions[{}].", name, k)));
      if (is_control_flow(*node.op) || !needs_kernel(*node.op)) continue;
      std::vector<TensorType> types;
      std::vector<std::string> arguments;
      for (const ValueId id : node.operands)
        arguments.push_back(to_string(types.emplace_back(graph.types[id])));
      if (!node.attributes.empty()) arguments.push_back(to_string(node.attributes));
      stops_.push_back({{*model_.catalogue, part_of(graph, node, {&node, 1}), part_of(graph, node, written),
                         options_.kernels},
                        node.op,
                        dtype_of(*node.op, types, node.attributes),
                        fmt::format("{}, {}({})", name, node.op->name, join(arguments, ", "))});
      node.attributes = {{"stop", std::ssize(stops_) - 1}};
    }
    return result;
  }

  Result& result_for(const Stop& stop, Via via, const std::string& attributes = "") {
    for (Result& result : results_) {
      if (result.op == stop.op->name && result.dtype == stop.dtype && result.subject == name_of(via) &&
          result.attributes == attributes)
        return result;
    }
    return results_.emplace_back(stop.op->name, attributes, stop.dtype, Device::cpu,
                                 std::string(name_of(via)));
  }

  void visit(Stop& stop, std::span<const Tensor> inputs, std::span<const Tensor> outputs,
             const Bindings& bindings) {
    stop.trial.run(inputs, outputs, bindings);
    if (++stop.visits > first_turns && !std::has_single_bit(stop.visits)) return;
    Result& fused = result_for(stop, Via::fused);
    Result& decomposed = result_for(stop, Via::decomposed);
    stop.trial.judge(inputs, outputs, bindings, fused, decomposed);
    for (Result* result : {&fused, &decomposed}) {
      for (Finding& finding : result->findings) {
        finding.detail = fmt::format(
            "first at {}{}; {}", stop.description,
            stop.visits > 1 ? fmt::format(", on its run number {}", stop.visits) : "", finding.detail);
      }
    }
    if (!fused.findings.empty() || !decomposed.findings.empty()) throw Parted();
  }

  const Model& model_;
  const ModelCheckOptions& options_;
  std::deque<Stop> stops_;
  std::deque<Result> results_;
};

}  // namespace

Report check_model(const Model& model, const ModelCheckOptions& options) {
  return ModelCheck(model, options).run();
}

}  // namespace prim
