#include "prim/checker/trace/excerpt.h"

#include <algorithm>
#include <cstring>

#include "prim/backends/reference/reference.h"
#include "prim/primitives/primitive.h"
#include "prim/vjp/reverse.h"

namespace prim {
namespace {

using Axes = std::vector<int64_t>;

Extents sizes_of(const Graph& graph, ValueId id) { return graph.types[id].shape.evaluate({}); }

// In row-major order a value is its rows one after another. This is the last axis that counts them.
std::optional<size_t> axis_of_rows(const Extents& sizes, int64_t rows) {
  int64_t counted = 1;
  for (size_t axis = 0; axis < sizes.size() && sizes[axis] > 0 && rows % counted == 0; ++axis) {
    counted *= sizes[axis];
    if (counted % rows == 0) return axis;
  }
  return std::nullopt;
}

Shape cut_shape(Extents sizes, int64_t rows, int64_t all_rows) {
  const size_t last = *axis_of_rows(sizes, all_rows);
  for (size_t axis = 0; axis < last; ++axis) sizes[last] *= std::exchange(sizes[axis], 1);
  sizes[last] = sizes[last] / all_rows * rows;
  return Shape::of(sizes);
}

// Whether the axes up to `last` come first in the operand too, in the same order. Those of size 1 may move.
bool keeps_leading_axes(const Axes& order, const Extents& from, size_t last) {
  int64_t next = 0;
  for (size_t axis = 0; axis <= last; ++axis) {
    if (from[order[axis]] == 1) continue;
    while (from[next] == 1) ++next;
    if (order[axis] != next++) return false;
  }
  return true;
}

// By value. One that depends on no input may be needed in both ways.
struct Needs {
  std::vector<bool> by_rows;
  std::vector<bool> whole;
};

std::optional<Needs> needs_of(const Catalogue& catalogue, const Graph& graph, int64_t rows);

// A composite stays whole, so that it keeps its VJP. It comes apart as its rule does, if it also takes fewer
// rows with the same attributes.
std::optional<std::vector<bool>> composite_by_rows(const Catalogue& catalogue, const Graph& graph,
                                                   const Node& node, int64_t rows) {
  std::vector<TensorType> types;
  for (const ValueId id : node.operands) types.push_back(graph.types[id]);
  const auto rule = lowered(catalogue, graph_of(catalogue, *node.op, types, node.attributes));
  const std::optional<Needs> needs = needs_of(catalogue, *rule, rows);
  if (!needs) return std::nullopt;
  std::vector<bool> by_rows;
  for (const ValueId input : rule->inputs) by_rows.push_back(needs->by_rows[input]);
  for (const int64_t few : {1, 2}) {
    for (size_t i = 0; i < types.size(); ++i) {
      if (by_rows[i]) types[i].shape = cut_shape(sizes_of(graph, node.operands[i]), few, rows);
    }
    try {
      const Graph cut = graph_of(catalogue, *node.op, types, node.attributes);
      for (size_t i = 0; i < node.results.size(); ++i) {
        const Extents whole = sizes_of(graph, node.results[i]);
        if (!axis_of_rows(whole, rows) || cut.types[cut.outputs[i]].shape != cut_shape(whole, few, rows))
          return std::nullopt;
      }
    } catch (const Error&) {
      return std::nullopt;
    }
  }
  return by_rows;
}

// For each operand, whether a row of the result reads the same row of it, as opposed to all of it. Nothing
// if the node mixes rows, or tells them apart.
std::optional<std::vector<bool>> operands_by_rows(const Catalogue& catalogue, const Graph& graph,
                                                  const Node& node, int64_t rows) {
  const Extents to = sizes_of(graph, node.results[0]);
  const std::optional<size_t> found = axis_of_rows(to, rows);
  if (!found || !node.regions.empty()) return std::nullopt;
  const size_t last = *found;
  const Extents from = node.operands.empty() ? to : sizes_of(graph, node.operands[0]);
  std::vector<bool> by_rows(node.operands.size(), true);
  const auto provided = [&](bool holds) { return holds ? std::optional(by_rows) : std::nullopt; };
  const auto same_rows = [&](const Extents& sizes) {
    return std::equal(to.begin(), to.begin() + last + 1, sizes.begin());
  };
  const auto all_ones = [](const Extents& sizes, size_t count) {
    return std::all_of(sizes.begin(), sizes.begin() + count, [](int64_t size) { return size == 1; });
  };
  const auto dim = [&] { return row_axis(*node.op, node.attributes, to.size()); };

  if (node.op->form == Form::elementwise) return by_rows;
  if (node.op->form == Form::rowwise && from == to) {
    for (size_t i = 0; i < by_rows.size(); ++i) by_rows[i] = !node.op->input(i).per_column;
    return provided(dim() > last);
  }
  if (!node.op->is_primitive()) return composite_by_rows(catalogue, graph, node, rows);
  switch (primitive_of(*node.op)) {
    case Primitive::constant:
    case Primitive::dimension:
    case Primitive::convert:
    case Primitive::stop_gradient:
    case Primitive::reshape: return by_rows;
    case Primitive::broadcast: {
      Extents aligned = Extents::filled(to.size() - from.size(), 1);
      for (const int64_t size : from) aligned.push_back(size);
      by_rows[0] = same_rows(aligned);
      return provided(by_rows[0] || all_ones(aligned, last + 1));
    }
    case Primitive::transpose:
      return provided(keeps_leading_axes(node.attributes.get<Axes>("dims"), from, last));
    case Primitive::slice:
    case Primitive::pad:
    case Primitive::sum:
    case Primitive::amax: return provided(same_rows(from));
    case Primitive::iota:
    case Primitive::argsort:
    case Primitive::linear_scan:
    case Primitive::running_max:
    case Primitive::scatter_add: return provided(dim() > last);
    case Primitive::gather:
      by_rows[0] = dim() > last;
      return provided(by_rows[0] || (dim() == last && all_ones(to, last)));
    case Primitive::matmul:
      by_rows[1] = last + 2 < to.size();
      return provided(by_rows[1] || (last + 2 == to.size() && all_ones(to, last)));
    default: return std::nullopt;
  }
}

std::optional<Needs> needs_of(const Catalogue& catalogue, const Graph& graph, int64_t rows) {
  Needs needs{std::vector(graph.types.size(), false), std::vector(graph.types.size(), false)};
  for (const ValueId output : graph.outputs) needs.by_rows[output] = true;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const auto any_result = [&](const std::vector<bool>& marks) {
      return std::ranges::any_of(node->results, [&](ValueId id) { return marks[id]; });
    };
    if (any_result(needs.whole)) {
      for (const ValueId operand : node->operands) needs.whole[operand] = true;
    }
    if (!any_result(needs.by_rows)) continue;
    const auto by_rows = operands_by_rows(catalogue, graph, *node, rows);
    if (!by_rows) return std::nullopt;
    for (size_t i = 0; i < by_rows->size(); ++i)
      ((*by_rows)[i] ? needs.by_rows : needs.whole)[node->operands[i]] = true;
  }
  for (const ValueId input : graph.inputs) {
    if (needs.by_rows[input] && (needs.whole[input] || !axis_of_rows(sizes_of(graph, input), rows)))
      return std::nullopt;
  }
  return needs;
}

}  // namespace

Excerpt whole_excerpt(const Graph& graph) { return {graph, std::vector(graph.inputs.size(), true)}; }

int64_t independent_rows(const Catalogue& catalogue, const Graph& graph) {
  for (Extents leading = sizes_of(graph, graph.outputs[0]); !leading.empty(); leading.pop_back()) {
    if (const int64_t rows = element_count(leading); rows > 1 && needs_of(catalogue, graph, rows))
      return rows;
  }
  return 1;
}

Excerpt excerpt_of(const Catalogue& catalogue, const Graph& graph, int64_t rows, int64_t all_rows) {
  const Needs needs = *needs_of(catalogue, graph, all_rows);
  const auto cut_shape_of = [&](ValueId id) { return cut_shape(sizes_of(graph, id), rows, all_rows); };
  Excerpt excerpt{.rows = rows, .all_rows = all_rows};
  Builder builder(catalogue);
  Values cut(graph.types.size());
  Values whole(graph.types.size());
  for (const ValueId id : graph.inputs) {
    const bool by_rows = needs.by_rows[id];
    (by_rows ? cut : whole)[id] =
        builder.input(graph.input_names[excerpt.by_rows.size()],
                      {graph.types[id].dtype, by_rows ? cut_shape_of(id) : graph.types[id].shape});
    excerpt.by_rows.push_back(by_rows);
  }
  for (const Node& node : graph.nodes) {
    if (std::ranges::any_of(node.results, [&](ValueId id) { return needs.whole[id]; })) {
      Values operands;
      for (const ValueId id : node.operands) operands.push_back(whole[id]);
      const Values results = builder.emit(*node.op, operands, node.attributes);
      for (size_t i = 0; i < results.size(); ++i) whole[node.results[i]] = results[i];
    }
    if (std::ranges::none_of(node.results, [&](ValueId id) { return needs.by_rows[id]; })) continue;
    const std::vector<bool> by_rows = *operands_by_rows(catalogue, graph, node, all_rows);
    Values operands;
    for (const ValueId id : node.operands) operands.push_back((by_rows[operands.size()] ? cut : whole)[id]);
    Attributes attributes = node.attributes;
    if (node.op->is_primitive() && attributes.find("shape") != nullptr)
      attributes.set("shape", cut_shape_of(node.results[0]));
    const Values results = builder.emit(*node.op, operands, attributes);
    for (size_t i = 0; i < results.size(); ++i) cut[node.results[i]] = results[i];
  }
  Values outputs;
  for (const ValueId id : graph.outputs) outputs.push_back(cut[id]);
  excerpt.graph = std::move(builder).finish(outputs);
  return excerpt;
}

Tensor excerpt_of(const Tensor& whole, const Excerpt& excerpt, size_t input) {
  const auto& [dtype, shape] = excerpt.graph.types[excerpt.graph.inputs[input]];
  const Tensor part = Tensor::empty(whole.dtype, shape.evaluate({}));
  const int64_t rows = excerpt.by_rows[input] ? excerpt.rows : 1;
  const int64_t length = part.count() / rows;
  const int64_t stretch = whole.is_contiguous() ? length : 1;
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t first = row * (excerpt.all_rows - 1) / std::max<int64_t>(rows - 1, 1) * length;
    for (int64_t i = 0; i < length; i += stretch) {
      int64_t offset = 0;
      for (int64_t rest = first + i, axis = std::ssize(whole.sizes); axis-- > 0; rest /= whole.sizes[axis])
        offset += rest % whole.sizes[axis] * whole.strides[axis];
      std::memcpy(part.address(row * length + i), whole.address(offset), stretch * size_of(whole.dtype));
    }
  }
  return part.dtype == dtype ? part : Tensor::of(dtype, part.sizes, part.values());
}

}  // namespace prim
