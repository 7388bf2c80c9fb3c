// Constants, shapes, joins and reductions.
#include <cmath>

#include "prim/formats/paddle/call.h"
#include "prim/formats/tensor_files.h"

namespace prim::paddle {
namespace {

DType dtype_of(Call& c) { return c.dtype().value_or(DType::f32); }
bool holds_sizes(DType dtype) { return dtype == DType::i32 || dtype == DType::i64; }
Dims as_dims(const Axes& sizes) { return {sizes.begin(), sizes.end()}; }

Items filled(Builder& builder, DType dtype, const Shape& shape, double number) {
  if (!is_float(dtype))
    number = dtype == DType::boolean ? static_cast<double>(number != 0) : std::trunc(number);
  Item item = full(builder, {dtype, shape}, number);
  if (shape.count() != 1) return {item};
  item.number = is_float(dtype) ? round_to(dtype, number) : number;
  if (holds_sizes(dtype) && shape.rank() <= 1 && !std::isnan(number))
    item.integers = Dims{std::abs(number) < 0x1p63 ? static_cast<int64_t>(number)
                         : number > 0              ? INT64_MAX
                                                   : INT64_MIN};
  return {item};
}

Items filled_with(Call& c, size_t place, DType dtype, const Shape& shape) {
  if (c.item(place).number) return filled(c.builder(), dtype, shape, c.number(place));
  return {broadcast(convert(reshape(c[place], {}), dtype), shape)};
}

Items assign_value(Call& c) {
  const Extents sizes = declared_sizes(c.integers("shape"));
  const std::vector<double> values = c.numbers("values");
  const DType dtype = dtype_of(c);
  if (std::ssize(values) != element_count(sizes))
    fail("it has {} values for shape {}", values.size(), to_string(sizes));
  if (values.size() == 1) return filled(c.builder(), dtype, Shape::of(sizes), values[0]);
  Item item = c.table(Tensor::of(dtype, sizes, values));
  const auto is_small = [](double value) { return std::abs(value) < 0x1p53; };
  if (holds_sizes(dtype) && sizes.size() == 1 && values.size() <= max_rank &&
      std::ranges::all_of(values, is_small)) {
    item.integers.emplace();
    for (const double value : values) item.integers->emplace_back(static_cast<int64_t>(value));
  }
  return {item};
}

Items arange(Call& c) {
  const DType dtype = dtype_of(c);
  Dim count = 0;
  if (c.item(0).number && c.item(1).number && c.item(2).number) {
    const double steps = std::ceil((c.number(1) - c.number(0)) / c.number(2));
    if (!(steps < 0x1p53)) fail("it has no finite length");
    count = static_cast<int64_t>(std::max(steps, 0.0));
  } else {
    const Dims start = c.dims(0), end = c.dims(1);
    if (start.size() != 1 || end.size() != 1) fail("its ends must be single numbers");
    count = floor_div(start[0] - end[0], c.integer(2)) * -1;
    if (count.as_constant() < 0 && count.as_constant()) count = 0;
  }
  const auto scalar = [&](size_t place) { return convert(reshape(c[place], {}), dtype); };
  return {iota(c.builder(), {dtype, {count}}, 0) * scalar(2) + scalar(0)};
}

// The same elements, which are still followed if they make a scalar or a vector.
Items rearranged(Call& c, Value y) { return {{y, rank_of(y) <= 1 ? c.item(0).integers : std::nullopt}}; }

// 0 keeps a size, and -1 takes what is left.
Items reshaped(Call& c) {
  Dims dims = c.dims(1);
  Dim others = 1;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] == 0 && axis < c[0].shape().rank() && c[0].shape().count() != 0)
      dims[axis] = c[0].shape()[axis];
    if (dims[axis] != -1) others = others * dims[axis];
  }
  if (const auto rest = std::ranges::find(dims, Dim(-1)); rest != dims.end())
    *rest = floor_div(c[0].shape().count(), others);
  return rearranged(c, reshape(c[0], Shape(dims)));
}

// Paddle drops an axis whose size turns out to be 1, so an unknown one that is named must be 1.
Items squeeze(Call& c) {
  Axes named = c.integers(1);
  for (int64_t& axis : named) axis = rank_of(c[0]) == 0 ? 0 : axis_of(c[0], axis);
  Dims dims;
  for (int64_t axis = 0; axis < rank_of(c[0]); ++axis) {
    const Dim size = c[0].shape()[axis];
    if (named.empty() && !size.as_constant())
      fail("whether it drops an axis of size {} is not known", to_string(size));
    if (size != 1 || !(named.empty() || std::ranges::count(named, axis) != 0)) dims.push_back(size);
  }
  return rearranged(c, reshape(c[0], Shape(dims)));
}

Items unsqueeze(Call& c) {
  Dims dims = dims_of(c[0]);
  for (const int64_t axis : c.integers(1))
    dims.insert(dims.begin() + static_cast<int64_t>(normalise_axis(axis, dims.size() + 1, "axis")), 1);
  return rearranged(c, reshape(c[0], Shape(dims)));
}

Items expand(Call& c) {
  Dims dims = c.dims(1);
  for (int64_t back = 1; back <= std::min(rank_of(c[0]), std::ssize(dims)); ++back) {
    if (dims.end()[-back] == -1) dims.end()[-back] = c[0].shape()[rank_of(c[0]) - back];
  }
  return {broadcast(c[0], Shape(dims))};
}

Items tile(Call& c) {
  Dims times = c.dims(1), dims = dims_of(c[0]);
  dims.insert(dims.begin(), std::max(dims.size(), times.size()) - dims.size(), 1);
  times.insert(times.begin(), dims.size() - times.size(), 1);
  Value y = reshape(c[0], Shape(dims));
  for (int64_t axis = 0; axis < std::ssize(dims); ++axis) {
    if (times[axis] == 1) continue;
    Dims spread = dims_of(y);
    spread.insert(spread.begin() + axis, 1);
    const Value repeated = broadcast(reshape(y, Shape(spread)), with_size(Shape(spread), axis, times[axis]));
    y = reshape(repeated, with_size(y.shape(), axis, times[axis] * dims[axis]));
  }
  return {y};
}

Items joined(Call& c, std::string_view op, int64_t axis) {
  const Value y = applied(op, c.values(0), {{"dim", axis}})[0];
  return {
      {y, rank_of(y) == 1 && y.shape()[0].as_constant() <= int64_t{max_rank} ? c.known(0) : std::nullopt}};
}

Items split(Value x, int64_t axis, Dims sizes) {
  const Dim whole = x.shape()[axis_of(x, axis)];
  Dim total = 0;
  for (const Dim& size : sizes) total = total + size;
  if (const auto rest = std::ranges::find(sizes, Dim(-1)); rest != sizes.end()) {
    *rest = whole - total - 1;
  } else if ((total - whole).as_constant().value_or(0) != 0) {
    fail("parts of {} elements in all do not make up {}", to_string(total), to_string(whole));
  }
  Values parts;
  Dim start = 0;
  for (const Dim& size : sizes) parts.push_back(narrow(x, axis, std::exchange(start, start + size), size));
  return {Item::list_of(parts)};
}

Items split_evenly(Call& c) {
  const int64_t axis = c.integer(1), count = c.integer("num");
  if (count < 1 || count > 1 << 16) Call::unsupported("num", count);
  return split(c[0], axis, Dims(count, floor_div(c[0].shape()[axis_of(c[0], axis)], count)));
}

// The axes are an operand of some ops, and an attribute of the others.
Items reduced(Call& c, std::string_view op) {
  Axes axes = c.has(1) ? c.integers(1) : c.integers("axis");
  if (c.flag("reduce_all")) axes.clear();
  const bool keep = c.flag("keepdim");
  const Value x = convert(c[0], c.dtype().value_or(c[0].dtype()));
  if (rank_of(x) == 0 && op != "any" && op != "all") return {x};
  if (op == "sum" || op == "amax") {
    if (axes.empty()) {
      for (int64_t axis = 0; axis < rank_of(x); ++axis) axes.push_back(axis);
    }
    const bool widens = op == "sum" && !c.dtype() && !is_float(x.dtype());
    const Value y = op == "amax" ? amax(x, axes) : sum(widens ? convert(x, DType::i64) : x, axes);
    return {keep ? y : call("squeeze", {y}, {{"dim", axes}})};
  }
  return {call(op, {x}, {{"dim", axes}, {"keepdim", keep}})};
}

Items place_of_extreme(Call& c, std::string_view op) {
  const Axes axes = c.flag("flatten") ? Axes{} : c.integers(1);
  return {convert(call(op, {c[0]}, {{"dim", axes}, {"keepdim", c.flag("keepdims")}}),
                  c.dtype().value_or(DType::i64))};
}

Items p_norm(Call& c) {
  c.ignore({"epsilon", "axis"});  // the first steadies Paddle's gradient alone
  const Axes axes = c.flag("asvector") ? Axes{} : c.integers("axis");
  return {call("vector_norm", {c[0]},
               {{"ord", c.number("porder")}, {"dim", axes}, {"keepdim", c.flag("keepdim")}})};
}

Items scanned(Call& c, std::string_view op, Value x, int64_t axis) {
  if (c.flag("exclusive")) Call::unsupported("exclusive", true);
  const auto turned = [&](Value y) { return c.flag("reverse") ? flip(y, axis) : y; };
  return {turned(convert(call(op, {turned(x)}, {{"dim", axis}}), x.dtype()))};
}

Items all_of(const Values& values) { return {values.begin(), values.end()}; }

}  // namespace

void add_arrays(Translations& ops) {
  add(ops,
      {{"full",
        [](Call& c) {
          return filled(c.builder(), dtype_of(c), Shape(as_dims(c.integers("shape"))), c.number("value"));
        }},
       {"full_int_array",
        [](Call& c) { return Items{item_of(c.builder(), dtype_of(c), as_dims(c.integers("value")))}; }},
       {"full_like",
        [](Call& c) { return filled_with(c, 1, c.dtype().value_or(c[0].dtype()), c[0].shape()); }},
       {"full_with_tensor", [](Call& c) { return filled_with(c, 0, dtype_of(c), Shape(c.dims(1))); }},
       {"full_batch_size_like",
        [](Call& c) {
          // Paddle writes this for x's own shape, with -1 for each size that it does not know.
          Dims dims = as_dims(c.integers("shape"));
          dims.at(normalise_axis(c.integer("output_dim_idx"), dims.size(), "axis")) =
              c[0].shape()[axis_of(c[0], c.integer("input_dim_idx"))];
          return filled(c.builder(), dtype_of(c), Shape(dims), c.number("value"));
        }},
       {"assign_value", assign_value},
       {"arange", arange},
       {"eye",
        [](Call& c) {
          return Items{call("eye", {full(c.builder(), {dtype_of(c), {c.integer(0), c.integer(1)}}, 0)})};
        }},
       {"shape", [](Call& c) { return Items{item_of(c.builder(), DType::i32, dims_of(c[0]))}; }},
       {"shape64", [](Call& c) { return Items{item_of(c.builder(), DType::i64, dims_of(c[0]))}; }},
       {"numel",
        [](Call& c) { return Items{item_of(c.builder(), DType::i64, {c[0].shape().count()}, true)}; }},
       {"reshape", reshaped},
       {"squeeze", squeeze},
       {"unsqueeze", unsqueeze},
       {"flatten",
        [](Call& c) {
          return rearranged(
              c, call("flatten", {c[0]},
                      {{"start_dim", c.integer("start_axis")}, {"end_dim", c.integer("stop_axis")}}));
        }},
       {"transpose", [](Call& c) { return Items{transpose(c[0], c.integers("perm"))}; }},
       {"expand", expand},
       {"expand_as",
        [](Call& c) {
          const Axes target = c.integers("target_shape");
          return Items{broadcast(c[0], c.has(1) ? c[1].shape() : Shape(as_dims(target)))};
        }},
       {"tile", tile},
       {"flip", [](Call& c) { return Items{call("flip", {c[0]}, {{"dims", c.integers("axis")}})}; }},
       {"roll",
        [](Call& c) {
          return Items{call("roll", {c[0]}, {{"shifts", c.integers(1)}, {"dims", c.integers("axis")}})};
        }},
       {"concat", [](Call& c) { return joined(c, "concat", c.integer(1)); }},
       {"stack", [](Call& c) { return joined(c, "stack", c.integer("axis")); }},
       {"split", [](Call& c) { return split(c[0], c.integer(2), c.dims(1)); }},
       {"split_with_num", split_evenly},
       {"unbind",
        [](Call& c) {
          return Items{Item::list_of(applied("unbind", {c[0]}, {{"dim", c.integer("axis")}}))};
        }},
       {"unstack",
        [](Call& c) {
          c.ignore({"num"});
          return Items{Item::list_of(applied("unbind", {c[0]}, {{"dim", c.integer("axis")}}))};
        }},
       {"meshgrid", [](Call& c) { return Items{Item::list_of(applied("meshgrid", c.values(0)))}; }},
       {"sum", [](Call& c) { return reduced(c, "sum"); }},
       {"mean", [](Call& c) { return reduced(c, "mean"); }},
       {"prod", [](Call& c) { return Items{convert(reduced(c, "prod")[0].value, c[0].dtype())}; }},
       {"max", [](Call& c) { return reduced(c, "amax"); }},
       {"min", [](Call& c) { return reduced(c, "amin"); }},
       {"amax", [](Call& c) { return reduced(c, "amax"); }},
       {"amin", [](Call& c) { return reduced(c, "amin"); }},
       {"any", [](Call& c) { return reduced(c, "any"); }},
       {"all", [](Call& c) { return reduced(c, "all"); }},
       {"logsumexp", [](Call& c) { return reduced(c, "logsumexp"); }},
       {"argmax", [](Call& c) { return place_of_extreme(c, "argmax"); }},
       {"argmin", [](Call& c) { return place_of_extreme(c, "argmin"); }},
       {"p_norm", p_norm},
       {"cumsum",
        [](Call& c) {
          return scanned(c, "cumsum", c.flag("flatten") ? call("flatten", {c[0]}) : c[0], c.integer(1));
        }},
       {"cumprod", [](Call& c) { return scanned(c, "cumprod", c[0], c.integer("dim")); }},
       {"argsort",
        [](Call& c) {
          c.ignore({"stable"});
          return all_of(
              applied("sort", {c[0]}, {{"dim", c.integer("axis")}, {"descending", c.flag("descending")}}));
        }},
       {"topk", [](Call& c) {
          c.ignore({"sorted"});
          return all_of(
              applied("topk", {c[0]},
                      {{"k", c.integer(1)}, {"dim", c.integer("axis")}, {"largest", c.flag("largest")}}));
        }}});
}

}  // namespace prim::paddle
