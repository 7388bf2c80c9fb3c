#include "prim/primitives/structure.h"

#include <algorithm>

#include "prim/primitives/primitive.h"

namespace prim {
namespace {

using Types = std::vector<TensorType>;
using Axes = std::vector<int64_t>;

Input index_input() { return {.name = "index", .dtype = DType::i64}; }
AttributeSpec dim_attribute() { return {"dim", int64_t{-1}, {}, {"axis"}}; }

Types transposed_type(const Instance& node) {
  const auto& [dtype, shape] = node.operands[0];
  const Axes& order = node.attributes.get<Axes>("dims");
  std::vector<Dim> dims;
  for (const int64_t axis : order) {
    if (axis >= 0 && axis < std::ssize(shape.dims()) && std::ranges::count(order, axis) == 1)
      dims.push_back(shape[axis]);
  }
  if (dims.size() != shape.rank() || order.size() != shape.rank()) {
    fail("transpose: dims {} must name each axis of shape {} once, counting from 0",
         to_string(Attribute(order)), to_string(shape));
  }
  return {{dtype, Shape(std::move(dims))}};
}

void require_inside(std::string_view op, size_t axis, int64_t start, int64_t step, int64_t part,
                    int64_t whole) {
  if (part == 0 || (part > 0 && start >= 0 && start < whole && (whole - 1 - start) / step >= part - 1))
    return;
  fail("{}: {} elements from {} in steps of {} do not fit in the {} along dim {}", op, part, start, step,
       whole, axis);
}

// Sizes that are symbols are checked when they are bound.
Types windowed_type(const Instance& node) {
  const auto& [dtype, from] = node.operands[0];
  const auto& to = node.attributes.get<Shape>("shape");
  const auto& start = node.attributes.get<Shape>("start");
  const Axes& step = node.attributes.get<Axes>("step");
  if (to.rank() != from.rank() || start.rank() != from.rank() || step.size() != from.rank()) {
    fail("{}: start, step and shape each need one entry per axis of shape {}", node.op.name, to_string(from));
  }
  const bool pads = is(node.op, Primitive::pad);
  for (size_t axis = 0; axis < step.size(); ++axis) {
    if (step[axis] < 1) fail("{}: step {} must be positive", node.op.name, step[axis]);
    const auto first = start[axis].as_constant();
    const auto part = (pads ? from : to)[axis].as_constant();
    const auto whole = (pads ? to : from)[axis].as_constant();
    if (first && part && whole) require_inside(node.op.name, axis, *first, step[axis], *part, *whole);
  }
  return {{dtype, to}};
}

Op windowing(std::string name, std::string summary, bool pads) {
  Op op{.name = std::move(name),
        .summary = std::move(summary),
        .form = Form::general,
        .attributes = {{"start", Shape()}, {"step", Axes{}}, {"shape", Shape()}},
        .infer = windowed_type};
  const auto example = [&](const Extents& whole, const Shape& start, const Axes& step, const Extents& part) {
    op.examples.push_back({{pads ? part : whole},
                           {{"start", start}, {"step", step}, {"shape", Shape::of(pads ? whole : part)}}});
  };
  example({4, 9}, {1, 2}, {1, 3}, {2, 3});
  example({3, 70}, {0, 35}, {1, 1}, {3, 35});
  example({5}, {5}, {1}, {0});
  return op;
}

void require_fitting_index(const Instance& node) {
  const Shape& shape = node.operands[0].shape;
  const TensorType& index = node.operands[1];
  const size_t along = normalise_axis(node.attributes.integer("dim"), shape.rank(), node.op.name);
  bool fits = index.dtype == DType::i64 && index.shape.rank() == shape.rank();
  for (size_t axis = 0; fits && axis < shape.rank(); ++axis)
    fits = axis == along || index.shape[axis] == shape[axis];
  if (!fits) {
    fail("{}: index is {}; it must be i64, with the shape {} of x except along dim {}", node.op.name,
         to_string(index), to_string(shape), along);
  }
}

Types gathered_type(const Instance& node) {
  require_fitting_index(node);
  return {{node.operands[0].dtype, node.operands[1].shape}};
}

Types scattered_type(const Instance& node) {
  const TensorType expected = gathered_type(node)[0];
  if (node.operands[2] != expected) {
    fail("scatter_add: source is {}, but must be {} to go with x and index", to_string(node.operands[2]),
         to_string(expected));
  }
  return {node.operands[0]};
}

Types scanned_type(const Instance& node) {
  normalise_axis(node.attributes.integer("dim"), node.operands[0].shape.rank(), node.op.name);
  return {node.operands[0]};
}

Types product_type(const Instance& node) {
  const auto& [dtype, a] = node.operands[0];
  const Shape& b = node.operands[1].shape;
  const size_t rank = a.rank();
  if (!is_float(dtype) || node.operands[1].dtype != dtype || rank < 2 || b.rank() != rank ||
      a[rank - 1] != b[rank - 2] || !std::ranges::equal(a.dims().first(rank - 2), b.dims().first(rank - 2))) {
    fail("matmul: a is {} and b is {}; they must be [batch..., m, k] and [batch..., k, n], of one float type",
         to_string(node.operands[0]), to_string(node.operands[1]));
  }
  std::vector<Dim> dims(a.dims().begin(), a.dims().end());
  dims.back() = b[rank - 1];
  return {{dtype, Shape(std::move(dims))}};
}

}  // namespace

Op declare_transpose() {
  return {.name = "transpose",
          .aliases = {"permute"},
          .summary = "x with its axes in the order dims",
          .form = Form::general,
          .attributes = {{"dims", Axes{1, 0}, {}, {"perm"}}},
          .examples = {{{{2, 3, 4}}, {{"dims", Axes{2, 0, 1}}}}, {{{37, 19}}}},
          .infer = transposed_type};
}

Op declare_slice() {
  return windowing("slice", "along each axis, the elements at start, start + step, and so on", false);
}

Op declare_pad() { return windowing("pad", "zeros, with x at start, start + step, and so on", true); }

Op declare_gather() {
  return {.name = "gather",

          .summary = "the elements of x at the given indices along dim",
          .form = Form::general,
          .inputs = {{"x"}, index_input()},
          .attributes = {dim_attribute()},
          .examples = {{{{3, 4}, {3, 6}}}, {{{40, 5}, {7, 5}}, {{"dim", int64_t{0}}}}},
          .infer = gathered_type};
}

Op declare_scatter_add() {
  return {.name = "scatter_add",
          .summary = "x, with source added at the given indices along dim",
          .form = Form::general,
          .inputs = {{"x"}, index_input(), {"source"}},
          .attributes = {dim_attribute()},
          .examples = {{{{3, 4}, {3, 6}, {3, 6}}}, {{{14, 5}, {90, 5}, {90, 5}}, {{"dim", int64_t{0}}}}},
          .in_place = true,
          .infer = scattered_type};
}

Op declare_argsort() {
  return {.name = "argsort",
          .summary = "the indices that sort x along dim",
          .notes = "Stable in both directions. NaN is above every number, and the two zeros are equal.",
          .form = Form::general,
          .attributes = {dim_attribute(), {"descending", false}},
          .examples = {{{{3, 5}}},
                       {{{70, 3}}, {{"dim", int64_t{0}}, {"descending", true}}},
                       {{{2, 300}}},
                       {{{2, 9}}, {}, {{.dtype = DType::i32}}},
                       {{{3, 0}}}},
          .infer = [](const Instance& node) { return Types{{DType::i64, scanned_type(node)[0].shape}}; }};
}

Op declare_linear_scan() {
  return {.name = "linear_scan",
          .summary = "along dim, y[0] = term[0] and y[i] = factor[i] * y[i - 1] + term[i]",
          .form = Form::general,
          .inputs = {{"factor"}, {"term"}},
          .attributes = {dim_attribute()},
          .examples = {{{{3, 5}, {3, 5}}},
                       {{{2, 37, 3}, {2, 37, 3}}, {{"dim", int64_t{1}}}},
                       {{{2, 300}, {2, 300}}},
                       {{{2, 5}, {2, 5}}, {}, {{.dtype = DType::i64}, {.dtype = DType::i64}}},
                       {{{3, 0}, {3, 0}}}},
          .infer = [](const Instance& node) {
            if (node.operands[0] != node.operands[1] || node.operands[0].dtype == DType::boolean) {
              fail("linear_scan: factor is {} and term is {}; they must be numbers of one type",
                   to_string(node.operands[0]), to_string(node.operands[1]));
            }
            return scanned_type(node);
          }};
}

Op declare_running_max() {
  return {.name = "running_max",
          .summary = "the maximum so far along dim; NaN from the first NaN on",
          .notes = "The gradient goes to the last of equal maxima, as that of PyTorch's cummax does.",
          .form = Form::general,
          .attributes = {dim_attribute()},
          .examples = {{{{3, 5}}},
                       {{{2, 37, 3}}, {{"dim", int64_t{1}}}},
                       {{{2, 300}}},
                       {{{2, 9}}, {}, {{.dtype = DType::i64}}},
                       {{{3, 0}}}},
          .infer = scanned_type};
}

Op declare_matmul() {
  return {.name = "matmul",
          .summary = "the matrix product over the last two axes",
          .form = Form::general,
          .inputs = {{"a"}, {"b"}},
          .examples = {{{{2, 2, 3}, {2, 3, 4}}},
                       {{{19, 37}, {37, 11}}},
                       {{{1, 70}, {70, 1}}},
                       {{{3, 0}, {0, 2}}}},
          .infer = product_type};
}

Window window_of(const Node& node, const Bindings& bindings, const Extents& source_sizes,
                 const Extents& source_strides, const Extents& sizes) {
  Window window;
  if (is(*node.op, Primitive::transpose)) {
    for (const int64_t axis : node.attributes.get<Axes>("dims"))
      window.strides.push_back(source_strides[axis]);
    return window;
  }
  const Extents start = node.attributes.get<Shape>("start").evaluate(bindings);
  const Axes& step = node.attributes.get<Axes>("step");
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    require_inside(node.op->name, axis, start[axis], step[axis], sizes[axis], source_sizes[axis]);
    if (element_count(sizes) > 0) window.offset += start[axis] * source_strides[axis];
    window.strides.push_back(source_strides[axis] * (sizes[axis] > 1 ? step[axis] : 1));
  }
  return window;
}

}  // namespace prim
