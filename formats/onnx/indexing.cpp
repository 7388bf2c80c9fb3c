// Ops that read or write by index.
#include "prim/formats/onnx/rules.h"

namespace prim::onnx {
namespace {

using arrays::flattened;
using arrays::spliced;

Value gather_slices(Call& c) {
  const Value x = c[0];
  const int64_t axis = c.axis(x, 0);
  const Dim size = x.shape()[axis];
  const Shape shape = spliced(x, axis, axis + 1, dims_of(c[1]));
  if (const auto number =
          c[1].shape().count() == 1 && !is_float(c[1].dtype()) ? c.constant(1) : std::nullopt) {
    const auto index = static_cast<int64_t>(std::clamp(*number, -0x1p62, 0x1p62));
    return reshape(narrow(x, axis, index < 0 ? size + index : index, 1), shape);
  }
  const Value index = c.indices(1, size);
  if (axis == 0 && rank_of(x) == 2) return call("embedding", {index, x});
  return reshape(call("index_select", {x, flattened(index)}, {{"dim", axis}}), shape);
}

// The index may be smaller than x along the other axes.
Value gather_elements(Call& c) {
  Value x = c[0];
  const int64_t axis = c.axis(x, 0);
  const Value index = c.indices(1, x.shape()[axis]);
  require_rank(index, rank_of(x), rank_of(x));
  for (int64_t other = 0; other < rank_of(x); ++other)
    x = other == axis ? x : narrow(x, other, 0, index.shape()[other]);
  return gather(x, axis, index);
}

// Each batch axis is indexed by its own places.
Value gather_nd(Call& c) {
  const Value x = c[0], index = arrays::as_index(c[1]);
  const int64_t batch = c.integer("batch_dims", 0);
  if (batch < 0 || batch >= std::min(rank_of(x), rank_of(index)))
    fail("batch_dims {} is out of range", batch);
  Values parts;
  for (int64_t axis = 0; axis < batch; ++axis)
    parts.push_back(iota(c.builder, {DType::i64, with_size(index.shape(), -1, 1)}, axis));
  parts.push_back(index);
  return call("gather_nd", {x, concatenated(parts, -1)});
}

Value scattered(Call& c, Value x, int64_t axis, Value index, Value updates) {
  const std::string reduction = c.choice("reduction", "none add mul max min mean");
  if (reduction == "none") return call("scatter", {x, index, updates}, {{"dim", axis}});
  const std::string reduce = reduction == "add"    ? "sum"
                             : reduction == "mul"  ? "prod"
                             : reduction == "mean" ? reduction
                                                   : "a" + reduction;
  return call("scatter_reduce", {x, index, updates}, {{"dim", axis}, {"reduce", reduce}});
}

Value scatter_elements(Call& c) {
  const Value x = c[0];
  const int64_t axis = c.axis(x, 0);
  const Value index = c.indices(1, x.shape()[axis]);
  return scattered(c, x, axis, index, fitted(c[2], index.shape()));
}

Value scatter_nd(Call& c) {
  const Value x = c[0];
  Values operands = arrays::coordinates_of(arrays::as_index(c[1]));
  const arrays::Rows rows(x, operands);
  const Value updates = fitted(c[2], rows.shape);
  if (const std::string reduction = c.has("reduction") ? c.text("reduction") : "none";
      reduction == "none" || reduction == "add") {
    operands.insert(operands.begin(), {x, updates});
    return applied("index_put", operands, {{"accumulate", reduction == "add"}})[0];
  }
  const Value source = reshape(updates, with_size(rows.table.shape(), 0, rows.index.shape()[0]));
  const Value index = broadcast(along(rows.index, 0, rank_of(source)), source.shape());
  return reshape(scattered(c, rows.table, 0, index, source), x.shape());
}

// An index out of range gives a row that is all off.
Value one_hot(Call& c) {
  const Value given = convert(c[0], DType::i64), values = c[2];
  const Dim depth =
      is_float(c[1].dtype()) ? Dim(static_cast<int64_t>(std::clamp(c.number(1), -1.0, 0x1p62))) : c.size(1);
  const auto axis = static_cast<int64_t>(normalise_axis(c.integer("axis", -1), rank_of(given) + 1, "axis"));
  const Value index = c.opset < 11 ? given : arrays::from_either_end(given, depth);
  if (values.shape() != Shape{2})
    fail("values has shape {}; it must hold off and on", to_string(values.shape()));
  const Value hot = equal(reshape(index, spliced(index, axis, axis, {1})),
                          along(arange(c.builder, depth), axis, rank_of(index) + 1));
  return where(hot, narrow(values, 0, 1, 1), narrow(values, 0, 0, 1));
}

Value triangle(Call& c) {
  const Value x = c[0];
  const bool upper = c.flag("upper", true);
  require_rank(x, 2, max_rank);
  if (const auto k = c.has(1) ? c.constant(1) : 0.0)
    return call(upper ? "triu" : "tril", {x},
                {{"diagonal", static_cast<int64_t>(std::clamp(*k, -0x1p48, 0x1p48))}});
  const Value diagonal = places(x, -1) - places(x, -2), k = reshape(c[1], {});
  return where(upper ? diagonal >= k : diagonal <= k, x, 0);
}

Value reverse_sequence(Call& c) {
  const Value x = c[0];
  const int64_t time = c.axis(x, 0, "time_axis");
  const Value length =
      fitted(along(arrays::as_index(c[1]), c.axis(x, 1, "batch_axis"), rank_of(x)), x.shape());
  const Value step = places(x, time);
  return gather(x, time, where(step < length, length - 1 - step, step));
}

Value tensor_scatter(Call& c) {
  const Value cache = c[0], update = c[1];
  const int64_t axis = c.axis(cache, -2);
  require_rank(update, rank_of(cache), rank_of(cache));
  Value index = places(update, axis);
  if (c.has(2)) index = index + fitted(along(arrays::as_index(c[2]), 0, rank_of(update)), update.shape());
  if (c.choice("mode", "linear circular") == "circular")
    index = call("remainder", {index, size_value(c.builder, cache.shape()[axis])});
  return call("scatter", {cache, index, update}, {{"dim", axis}});
}

// Where a mask is true. That is a shape, so the mask must be known.
Value true_places(Call& c, Value mask) {
  const Known& known = c.frame.scope.known(mask);
  if (known.obstacle != Known::none || std::ranges::any_of(known.elements, &Element::is_symbolic))
    unsupported("a result whose shape depends on data is unsupported");
  Numbers found;
  for (size_t i = 0; i < known.elements.size(); ++i) {
    if (known.elements[i].number != 0) found.push_back(static_cast<double>(i));
  }
  return c.table(Tensor::of(DType::i64, {std::ssize(found)}, found));
}

Value non_zero(Call& c) {
  const Value x = arrays::with_an_axis(c[0]), found = true_places(c, convert(x, DType::boolean));
  Values rows;
  for (int64_t axis = 0; axis < rank_of(x); ++axis)
    rows.push_back(take_slices(flattened(places(x, axis)), 0, found));
  return narrow(applied("stack", rows, {{"dim", int64_t{0}}})[0], 0, 0, rank_of(c[0]));
}

}  // namespace

Rules indexing_rules() {
  return {
      {"Gather", gather_slices},
      {"GatherElements", gather_elements},
      {"GatherND", gather_nd},
      {"Scatter ScatterElements", scatter_elements},
      {"ScatterND", scatter_nd},
      {"TensorScatter", tensor_scatter},
      {"OneHot", one_hot},
      {"Trilu", triangle},
      {"ReverseSequence", reverse_sequence},
      {"NonZero", non_zero},
      {"Compress",
       [](Call& c) {
         const Value found = true_places(c, c[1]);
         return c.has("axis") ? take_slices(c[0], c.axis(c[0]), found)
                              : take_slices(flattened(c[0]), 0, found);
       }},
  };
}

}  // namespace prim::onnx
