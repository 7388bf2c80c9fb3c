#include "prim/checker/trace/survey.h"

#include <algorithm>

namespace prim {
namespace {

using Axes = std::vector<int64_t>;

Extents sizes_of(const Graph& graph, ValueId id) { return graph.types[id].shape.evaluate({}); }

bool keeps_order(const Op& op) {
  return op.form == Form::elementwise || is(op, Primitive::convert) || is(op, Primitive::reshape) ||
         is(op, Primitive::stop_gradient);
}

Line line_along(const Extents& sizes, size_t axis, Primitive by) {
  return {row_major_strides(sizes)[axis], sizes[axis], by};
}

// The innermost run of adjacent axes that the node reduces.
Line line_of_reduction(const Node& node, const Extents& sizes) {
  const Axes& axes = node.attributes.get<Axes>("dim");
  if (axes.empty()) return {};
  Line line = line_along(sizes, axes.back(), primitive_of(*node.op));
  for (size_t i = axes.size() - 1; i > 0 && axes[i - 1] + 1 == axes[i]; --i)
    line.length *= sizes[axes[i - 1]];
  return line;
}

// The same elements in the operand of a broadcast, a transpose, a slice or a pad.
Line line_before_view(const Node& node, const Extents& from, const Extents& to, const Line& line) {
  const Extents strides = row_major_strides(to);
  for (size_t axis = 0; axis < to.size(); ++axis) {
    if (to[axis] == 1 || strides[axis] != line.stride || axis + from.size() < to.size()) continue;
    const bool transposes = is(*node.op, Primitive::transpose);
    return line_along(
        from, transposes ? node.attributes.get<Axes>("dims")[axis] : axis + from.size() - to.size(), line.by);
  }
  return {};
}

// For each value that holds its elements' places along an axis, how many places there are.
std::vector<std::optional<int64_t>> counted_places(const Graph& graph) {
  std::vector<std::optional<int64_t>> counts(graph.types.size());
  for (const Node& node : graph.nodes) {
    const Op& op = *node.op;
    if (is(op, Primitive::iota)) {
      const Shape& shape = graph.types[node.results[0]].shape;
      counts[node.results[0]] = shape[row_axis(op, node.attributes, shape.rank())].as_constant();
    } else if (is(op, Primitive::convert) || is(op, Primitive::broadcast) || is(op, Primitive::reshape)) {
      counts[node.results[0]] = counts[node.operands[0]];
    }
  }
  return counts;
}

}  // namespace

bool uses(const Graph& graph, Primitive primitive) {
  return std::ranges::any_of(graph.nodes, [&](const Node& node) { return is(*node.op, primitive); });
}

std::vector<std::optional<Line>> reduced_lines(const Graph& graph) {
  static_assert(Primitive::matmul < Primitive::sum && Primitive::sum < Primitive::amax);
  std::vector<std::optional<Line>> lines(graph.types.size());
  const auto offer = [&](ValueId id, const Line& line) {
    if (line.length > 1 && (!lines[id] || lines[id]->by <= line.by)) lines[id] = line;
  };
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (node->operands.empty()) continue;
    const Extents from = sizes_of(graph, node->operands[0]);
    const std::optional<Line> after = lines[node->results[0]];
    switch (primitive_of(*node->op)) {
      case Primitive::sum:
      case Primitive::amax: offer(node->operands[0], line_of_reduction(*node, from)); break;
      case Primitive::argsort:
      case Primitive::linear_scan:
      case Primitive::running_max:
        if (from.empty()) break;
        for (const ValueId operand : node->operands) {
          offer(operand,
                line_along(from, row_axis(*node->op, node->attributes, from.size()),
                           is(*node->op, Primitive::running_max) ? Primitive::amax : Primitive::sum));
        }
        break;
      case Primitive::matmul:
        offer(node->operands[0], line_along(from, from.size() - 1, Primitive::matmul));
        offer(node->operands[1],
              line_along(sizes_of(graph, node->operands[1]), from.size() - 2, Primitive::matmul));
        break;
      case Primitive::broadcast:
      case Primitive::transpose:
      case Primitive::slice:
      case Primitive::pad:
        if (after)
          offer(node->operands[0], line_before_view(*node, from, sizes_of(graph, node->results[0]), *after));
        break;
      default:
        for (const ValueId operand : node->operands) {
          if (after && keeps_order(*node->op)) offer(operand, *after);
        }
    }
  }
  std::vector<std::optional<Line>> of_inputs;
  for (const ValueId input : graph.inputs) of_inputs.push_back(lines[input]);
  return of_inputs;
}

std::vector<std::optional<IndexUse>> index_uses(const Graph& graph) {
  std::vector<std::optional<IndexUse>> found(graph.types.size());
  const auto places = counted_places(graph);
  const auto offer = [&](ValueId id, const std::optional<IndexUse>& use) {
    const DType dtype = graph.types[id].dtype;
    if (!use || dtype == DType::boolean) return;
    const IndexUse known = found[id].value_or(*use);
    const int64_t most = size_of(dtype) == 1 ? INT8_MAX + 1 : INT64_MAX;
    found[id] = {std::min({known.limit, use->limit, most}), known.scatters || use->scatters};
  };
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const std::optional<IndexUse> after = found[node->results[0]];
    switch (primitive_of(*node->op)) {
      case Primitive::gather:
      case Primitive::scatter_add: {
        const Shape& shape = graph.types[node->operands[0]].shape;
        if (const auto limit = shape[row_axis(*node->op, node->attributes, shape.rank())].as_constant())
          offer(node->operands[1], IndexUse{*limit, is(*node->op, Primitive::scatter_add)});
        offer(node->operands[0], after);
        break;
      }
      case Primitive::eq:  // a label, made one-hot
        for (const size_t side : {0, 1}) {
          if (const auto count = places[node->operands[side]])
            offer(node->operands[1 - side], IndexUse{*count, false});
        }
        break;
      case Primitive::where:
      case Primitive::maximum:
      case Primitive::minimum:
      case Primitive::convert:
      case Primitive::stop_gradient:
      case Primitive::broadcast:
      case Primitive::reshape:
      case Primitive::transpose:
      case Primitive::slice:
      case Primitive::pad:
        for (const ValueId operand : node->operands) offer(operand, after);
        break;
      default: break;
    }
  }
  std::vector<std::optional<IndexUse>> of_inputs;
  for (const ValueId input : graph.inputs)
    of_inputs.push_back(is_float(graph.types[input].dtype) ? std::nullopt : found[input]);
  return of_inputs;
}

std::vector<Domain> declared_domains(const Graph& graph) {
  std::vector<Domain> domains(graph.types.size());
  const auto narrow = [&](ValueId id, const Domain& to) {
    domains[id] = {std::max(domains[id].low, to.low), std::min(domains[id].high, to.high)};
  };
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    using enum Primitive;
    const Op& op = *node->op;
    if (std::ranges::any_of(std::array{convert, stop_gradient, broadcast, reshape, transpose},
                            [&](Primitive view) { return is(op, view); })) {
      narrow(node->operands[0], domains[node->results[0]]);
    } else if (op.form == Form::general && !op.is_primitive()) {
      for (size_t i = 0; i < node->operands.size(); ++i) narrow(node->operands[i], op.input(i).domain);
    }
  }
  std::vector<Domain> of_inputs;
  for (const ValueId input : graph.inputs) of_inputs.push_back(domains[input]);
  return of_inputs;
}

int64_t longest_sum(const Graph& graph) {
  int64_t longest = 0;
  for (const Node& node : graph.nodes) {
    if (is(*node.op, Primitive::matmul))
      longest = std::max(longest, sizes_of(graph, node.operands[0]).back());
    if (is(*node.op, Primitive::linear_scan)) {
      const Extents sizes = sizes_of(graph, node.results[0]);
      if (!sizes.empty())
        longest = std::max(longest, sizes[row_axis(*node.op, node.attributes, sizes.size())]);
    }
    if (!is(*node.op, Primitive::sum)) continue;
    const int64_t totals = std::max<int64_t>(element_count(sizes_of(graph, node.results[0])), 1);
    longest = std::max(longest, element_count(sizes_of(graph, node.operands[0])) / totals);
  }
  return longest;
}

double reference_cost(const Graph& graph, bool in_mpfr) {
  const double per_element = in_mpfr ? 100 : 1;
  const double per_product = in_mpfr ? 60 : 0.125;
  double cost = 0;
  for (const Node& node : graph.nodes) {
    if (node.operands.empty()) continue;
    const Extents from = sizes_of(graph, node.operands[0]);
    const auto count = static_cast<double>(element_count(sizes_of(graph, node.results[0])));
    cost += per_element * std::max(count, static_cast<double>(element_count(from)));
    if (is(*node.op, Primitive::matmul)) cost += per_product * count * static_cast<double>(from.back());
  }
  return cost;
}

}  // namespace prim
