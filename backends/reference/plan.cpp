#include "prim/backends/reference/plan.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace prim {
namespace {

bool only_renames(const Graph& graph, const Node& node) {
  return is(*node.op, Primitive::reshape) || is(*node.op, Primitive::stop_gradient) ||
         (is(*node.op, Primitive::convert) && is_float(graph.types[node.results[0]].dtype));
}

bool works_along_lines(Primitive primitive) {
  return primitive == Primitive::argsort || primitive == Primitive::linear_scan ||
         primitive == Primitive::running_max;
}

// These take each operand element by element, so an operand that is the same everywhere is first spread out.
bool needs_whole_operands(Primitive primitive) {
  return primitive == Primitive::pad || primitive == Primitive::gather ||
         primitive == Primitive::scatter_add || primitive == Primitive::matmul ||
         works_along_lines(primitive);
}

class Planner {
 public:
  Planner(const Graph& graph, std::vector<Extents> input_sizes, int64_t granule)
      : graph_(graph),
        bindings_(bind_symbols(graph, input_sizes)),
        granule_(granule),
        roots_(graph.types.size()),
        last_uses_(last_uses(graph)),
        places_(graph.types.size()),
        rooms_(graph.types.size(), 0) {
    plan_.input_sizes = std::move(input_sizes);
    std::iota(roots_.begin(), roots_.end(), 0);
    for (const Node& node : graph.nodes) {
      if (!only_renames(graph, node)) continue;
      const ValueId root = roots_[node.results[0]] = roots_[node.operands[0]];
      last_uses_[root] = std::max(last_uses_[root], last_uses_[node.results[0]]);
    }
  }

  Plan finish() && {
    for (const ValueId input : graph_.inputs) {
      places_[input] = {reserve(element_count(sizes_of(input)))};
      plan_.inputs.push_back(places_[input].offset);
    }
    for (size_t i = 0; i < graph_.nodes.size(); ++i) {
      if (!only_renames(graph_, graph_.nodes[i])) add_step(i);
    }
    for (const ValueId output : graph_.outputs) {
      plan_.outputs.push_back(spread_out(output).offset);
      plan_.output_counts.push_back(element_count(sizes_of(output)));
    }
    return std::move(plan_);
  }

 private:
  Extents sizes_of(ValueId id) const { return graph_.types[id].shape.evaluate(bindings_); }
  int64_t padded(int64_t count) const {
    return (std::max<int64_t>(count, 1) + granule_ - 1) / granule_ * granule_;
  }
  int64_t reserve(int64_t count) { return std::exchange(plan_.total, plan_.total + padded(count)); }

  Place spread_out(ValueId id) {
    const Place place = places_[roots_[id]];
    if (!place.uniform) return place;
    const Extents sizes = sizes_of(id);
    const int64_t count = element_count(sizes);
    plan_.once.push_back({Primitive::broadcast, nullptr, {place}, {reserve(count)}, sizes, sizes, count});
    plan_.once.back().window.strides = Extents::filled(sizes.size(), 0);
    return plan_.once.back().result;
  }

  void lay_out(Step& step) const {
    const Node& node = *step.node;
    switch (step.primitive) {
      case Primitive::dimension: step.from = node.attributes.get<Shape>("of").evaluate(bindings_); break;
      case Primitive::broadcast:
        step.window.strides = broadcast_strides(step.from, row_major_strides(step.from), step.to);
        break;
      case Primitive::transpose:
      case Primitive::slice:
        step.window = window_of(node, bindings_, step.from, row_major_strides(step.from), step.to);
        break;
      case Primitive::pad:
        step.window = window_of(node, bindings_, step.to, row_major_strides(step.to), step.from);
        break;
      case Primitive::iota:
        step.window.strides = Extents::filled(step.to.size(), 0);
        step.window.strides[normalise_axis(node.attributes.integer("dim"), step.to.size(), "iota")] = 1;
        break;
      case Primitive::gather:
      case Primitive::scatter_add: step.index_sizes = sizes_of(node.operands[1]); [[fallthrough]];
      case Primitive::argsort:
      case Primitive::linear_scan:
      case Primitive::running_max:
        step.axis = normalise_axis(node.attributes.integer("dim"), step.from.size(), node.op->name);
        break;
      default: break;
    }
  }

  // A quotient of integers is cut towards zero.
  static void append(std::vector<Step>& steps, Step step) {
    steps.push_back(step);
    if (step.primitive != Primitive::div || is_float(step.dtype)) return;
    step.primitive = Primitive::convert;
    step.operands.fill(step.result);
    steps.push_back(step);
  }

  void release_operands(size_t index) {
    for (const ValueId operand : graph_.nodes[index].operands) {
      const ValueId root = roots_[operand];
      if (last_uses_[root] == index && rooms_[root] != 0)
        free_[std::exchange(rooms_[root], 0)].push_back(places_[root].offset);
    }
  }

  void add_step(size_t index) {
    const Node& node = graph_.nodes[index];
    const ValueId result = node.results[0];
    Step step{.primitive = primitive_of(*node.op), .node = &node, .to = sizes_of(result)};
    step.count = element_count(step.to);
    step.dtype = graph_.types[result].dtype;
    const bool by_element = node.op->form == Form::elementwise || step.primitive == Primitive::convert;
    bool uniform = step.primitive != Primitive::sum && step.primitive != Primitive::amax &&
                   step.primitive != Primitive::iota;
    for (size_t i = 0; i < node.operands.size(); ++i) {
      step.operands.at(i) = needs_whole_operands(step.primitive) ? spread_out(node.operands[i])
                                                                 : places_[roots_[node.operands[i]]];
      uniform = uniform && step.operands[i].uniform;
    }
    // Loops read all three operands, so the unused ones point somewhere valid.
    for (size_t i = std::max<size_t>(node.operands.size(), 1); i < 3; ++i)
      step.operands[i] = step.operands[0];
    if (!node.operands.empty()) step.from = sizes_of(node.operands[0]);
    lay_out(step);
    if (works_along_lines(step.primitive)) step.scratch = {reserve(1), reserve(1)};

    if (uniform) {
      step.count = std::clamp<int64_t>(step.count, 1, run_length);
      step.result = places_[result] = {reserve(step.count), true};
      return append(plan_.once, step);
    }
    // An elementwise result can take the place of an operand that dies here, which is still in the cache.
    if (by_element) release_operands(index);
    std::vector<int64_t>& spare = free_[rooms_[result] = padded(step.count)];
    if (spare.empty()) spare.push_back(reserve(step.count));
    step.result = places_[result] = {spare.back()};
    spare.pop_back();
    release_operands(index);
    append(plan_.steps, step);
  }

  const Graph& graph_;
  Bindings bindings_;
  int64_t granule_;
  std::vector<ValueId> roots_;  // the value whose storage each value shares
  std::vector<size_t> last_uses_;
  std::vector<Place> places_;
  std::vector<int64_t> rooms_;  // the size of each place that may be reused, until it is released
  std::map<int64_t, std::vector<int64_t>> free_;
  Plan plan_;
};

}  // namespace

Plan make_plan(const Graph& graph, std::vector<Extents> input_sizes, int64_t granule) {
  return Planner(graph, std::move(input_sizes), granule).finish();
}

}  // namespace prim
