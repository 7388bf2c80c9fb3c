// Constants, and the ops that give the same elements another shape or place.
#include <cstring>

#include "prim/formats/onnx/rules.h"

namespace prim::onnx {
namespace {

using arrays::spliced;

// Exporters write any huge number for "to the end".
constexpr int64_t beyond_any_axis = 1'000'000'000;

Value vector_of(const Call& c, const Axes& values) {
  const Tensor tensor = Tensor::empty(DType::i64, {std::ssize(values)});
  if (!values.empty()) std::memcpy(tensor.data, values.data(), values.size() * sizeof(int64_t));
  return c.table(tensor);
}

Value constant(Call& c) {
  if (c.has("value")) return c.table(c.tensor("value"));
  if (c.has("value_float")) return c.scalar(DType::f32, c.number("value_float"));
  if (c.has("value_int")) return reshape(vector_of(c, {c.integer("value_int")}), {});
  if (c.has("value_ints")) return vector_of(c, c.integers("value_ints"));
  if (!c.has("value_floats") && !c.op.attributes.empty())
    unsupported("the attribute {} is unsupported", c.op.attributes[0].name);
  const Numbers values = c.numbers("value_floats");
  return c.table(Tensor::of(DType::f32, {std::ssize(values)}, values));
}

Value shape(Call& c) {
  const Dims dims = dims_of(c[0]);
  const int64_t rank = std::ssize(dims);
  const auto place = [&](int64_t given) {
    return std::clamp<int64_t>(given < 0 ? given + rank : given, 0, rank);
  };
  Values parts;
  for (const int64_t axis : axes_from(place(c.integer("start", 0)), place(c.integer("end", rank))))
    parts.push_back(reshape(size_value(c.builder, dims[axis]), {1}));
  return parts.empty() ? vector_of(c, {}) : concatenated(parts, 0);
}

Value reshape_to(Call& c) {
  const Value x = c[0];
  Dims dims;
  if (c.opset >= 5) dims = c.sizes(1);
  for (const int64_t size : c.opset < 5 ? c.integers("shape") : Axes()) dims.emplace_back(size);
  const bool copies_zeros = !c.flag("allowzero");
  for (size_t axis = 0; copies_zeros && axis < dims.size(); ++axis) {
    if (dims[axis] == 0) dims[axis] = x.shape()[axis_of(x, static_cast<int64_t>(axis))];
  }
  if (const auto open = std::ranges::find(dims, Dim(-1)); open != dims.end()) {
    *open = 1;
    *open = floor_div(x.shape().count(), Shape(dims).count());
  }
  return reshaped(x, dims);
}

Value flatten(Call& c) {
  const Dims dims = dims_of(c[0]);
  const auto cut =
      dims.begin() + (c.integer("axis", 1) == std::ssize(dims) ? std::ssize(dims) : c.axis(c[0], 1));
  return reshape(c[0], {Shape(Dims(dims.begin(), cut)).count(), Shape(Dims(cut, dims.end())).count()});
}

Value squeeze(Call& c) {
  Value x = c[0];
  const Axes axes = arrays::distinct_axes(c.list("axes", 1, 13), rank_of(x));
  Dims dims;
  for (int64_t axis = 0; axis < rank_of(x); ++axis) {
    if (axes.empty() ? c.fixed(x.shape()[axis]) == 1 : std::ranges::count(axes, axis) != 0) {
      x = fitted(x, axis, 1);
    } else {
      dims.push_back(x.shape()[axis]);
    }
  }
  return reshape(x, Shape(dims));
}

Value unsqueeze(Call& c) {
  Dims dims = dims_of(c[0]);
  Axes axes = c.opset < 13 ? c.integers("axes") : c.integers(1);
  axes = arrays::distinct_axes(axes, std::ssize(dims) + std::ssize(axes));
  std::ranges::sort(axes);
  for (const int64_t axis : axes) dims.insert(dims.begin() + axis, 1);
  return reshape(c[0], Shape(dims));
}

Value expand(Call& c) {
  const Shape shape = common_shape(c[0].shape(), Shape(c.sizes(1)));
  return broadcast(fitted(c[0], shape), shape);
}

Value tile(Call& c) {
  Value x = c[0];
  const Dims times = c.sizes(1);
  if (std::ssize(times) != rank_of(x))
    fail("it has {} repeats for shape {}", times.size(), to_string(x.shape()));
  for (int64_t axis = 0; axis < rank_of(x); ++axis) {
    if (times[axis] == 1) continue;
    const Value copies =
        broadcast(reshape(x, spliced(x, axis, axis, {1})), spliced(x, axis, axis, {times[axis]}));
    x = reshape(copies, with_size(x.shape(), axis, x.shape()[axis] * times[axis]));
  }
  return x;
}

// An index that may count from the back, plus `offset`, held within 0 to size.
Dim bound(const Dim& index, const Dim& size, int64_t offset = 0) {
  const Bounds range = bounds_of(index);
  const double far = size.as_constant() ? static_cast<double>(*size.as_constant()) + 1 : beyond_any_axis;
  if (range.low >= far) return size;
  if (range.high <= -far) return 0;
  if (range.low >= 0) return least(index + offset, size);
  if (range.high < 0) return size - least(index * -1 - offset, size);
  const Dim is_negative = min(max(index * -1, 0), 1);
  return min(max(index + is_negative * size + offset, 0), size);
}

Value sliced(Value x, int64_t axis, const Dim& start, const Dim& end, int64_t step) {
  const Dim size = x.shape()[axis];
  const auto between = [&](const Dim& low, const Dim& high) {
    return low == 0 || high == size ? high - low : greatest(high - low, 0);
  };
  if (step == 0) fail("a step is 0");
  step = std::clamp(step, -(int64_t{1} << 48), int64_t{1} << 48);
  if (step > 0)
    return narrow(x, axis, bound(start, size), ceil_div(between(bound(start, size), bound(end, size)), step),
                  step);
  const Dim top = greatest(bound(start, size, 1), least(size, 1));
  const Value steps = arange(x.builder(), ceil_div(between(bound(end, size, 1), top), -step));
  return take_slices(x, axis, size_value(x.builder(), top) - 1 + steps * static_cast<double>(step));
}

Value slice_of(Call& c) {
  Value x = c[0];
  const auto edges = [&](std::string_view name, size_t i) {
    const Axes listed = c.opset < 10 ? c.integers(name) : Axes();
    return c.opset < 10 ? Dims(listed.begin(), listed.end()) : c.sizes(i);
  };
  const Dims starts = edges("starts", 1), ends = edges("ends", 2);
  Axes axes = c.list("axes", 3, 10);
  if (axes.empty()) axes = axes_from(0, std::ssize(starts));
  const Axes steps = c.has(4) ? c.integers(4) : Axes(starts.size(), 1);
  if (ends.size() != starts.size() || axes.size() != starts.size() || steps.size() != starts.size())
    fail("starts, ends, axes and steps must be of one length");
  axes = arrays::distinct_axes(axes, rank_of(x));
  for (size_t i = 0; i < axes.size(); ++i) x = sliced(x, axis_of(x, axes[i]), starts[i], ends[i], steps[i]);
  return x;
}

Values parts_of(Value x, int64_t axis, const Dims& lengths) {
  Dim total = 0;
  for (const Dim& length : lengths) total = total + length;
  x = fitted(x, axis, total);
  Values parts;
  Dim start = 0;
  for (const Dim& length : lengths)
    parts.push_back(narrow(x, axis, std::exchange(start, start + length), length));
  return parts;
}

Values split(Call& c) {
  const Value x = c[0];
  const int64_t axis = c.axis(x, 0), count = std::ssize(c.op.outputs);
  const Axes listed = c.opset < 13 ? c.integers("split", Axes()) : Axes();
  Dims lengths = c.has(1) ? c.sizes(1) : Dims(listed.begin(), listed.end());
  if (c.integer("num_outputs", count) != count) fail("num_outputs is not its number of outputs, {}", count);
  if (lengths.empty()) {
    const Dim size = x.shape()[axis];
    lengths.assign(count, ceil_div(size, count));
    if (c.opset >= 18) lengths.back() = size - lengths[0] * (count - 1);
  }
  if (std::ssize(lengths) != count) fail("it has {} lengths for {} outputs", lengths.size(), count);
  return parts_of(x, axis, lengths);
}

// Negative amounts cut.
Value padded(Value x, int64_t axis, Dim before, Dim after, const std::string& mode, Value fill) {
  const Dim front = greatest(before * -1, 0), back = greatest(after * -1, 0);
  const Dim size = x.shape()[axis] - front - back, length = x.shape()[axis] + before + after;
  if (mode == "constant" && arrays::surely_below(size, 0))
    return broadcast(fill.exists() ? fill : full(x.builder(), {x.dtype(), {}}, 0),
                     with_size(x.shape(), axis, length));
  x = narrow(x, axis, front, size);
  before = before + front;
  if (length == size) return x;
  if (mode == "constant" && !fill.exists()) return widen_axis(x, axis, before, length);
  Builder& builder = x.builder();
  const Value place = arange(builder, length) - size_value(builder, before), n = size_value(builder, size);
  if (mode == "constant")
    return where(along((place >= 0) & (place < n), axis, rank_of(x)), widen_axis(x, axis, before, length),
                 fill);
  if (mode == "edge") return take_slices(x, axis, clamp(place, 0, n - 1));
  if (mode == "wrap") return take_slices(x, axis, call("remainder", {place, n}));
  const Value period = max(2 * n - 2, 1), phase = call("remainder", {place, period});
  return take_slices(x, axis, min(phase, period - phase));
}

Value pad_with(Call& c) {
  Value x = c[0];
  const std::string mode = c.choice("mode", "constant reflect edge wrap");
  const Axes listed = c.opset < 11 ? c.integers(c.opset < 2 ? "paddings" : "pads") : Axes();
  const Dims pads = c.opset < 11 ? Dims(listed.begin(), listed.end()) : c.sizes(1);
  const Axes axes = c.has(3) ? arrays::distinct_axes(c.integers(3), rank_of(x)) : axes_from(0, rank_of(x));
  if (pads.size() != 2 * axes.size()) fail("it has {} pads for {} axes", pads.size(), axes.size());
  Value fill = c.has(2) ? reshape(c[2], {}) : c.scalar(x.dtype(), c.opset < 11 ? c.number("value", 0) : 0);
  fill = c.frame.scope.known.constant(fill) == 0.0 ? Value() : aligned({x, fill})[1];
  for (size_t i = 0; i < axes.size(); ++i)
    x = padded(x, axis_of(x, axes[i]), pads[i], pads[i + axes.size()], mode, fill);
  return x;
}

Value center_crop_pad(Call& c) {
  Value x = c[0];
  const Axes axes = arrays::distinct_axes(c.integers("axes", axes_from(0, rank_of(x))), rank_of(x));
  const Dims sizes = c.sizes(1);
  if (sizes.size() != axes.size()) fail("it has {} sizes for {} axes", sizes.size(), axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    const Dim own = x.shape()[axis_of(x, axes[i])], kept = least(own, sizes[i]);
    x = widen_axis(narrow(x, axes[i], floor_div(own - kept, 2), kept), axes[i], floor_div(sizes[i] - kept, 2),
                   sizes[i]);
  }
  return x;
}

Value range(Call& c) {
  const Values in = aligned({reshape(c[0], {}), c[1], reshape(c[2], {})});
  const DType dtype = in[0].dtype();
  const DType working = size_of(dtype) == 2 ? c.dtype("stash_type", DType::f32) : dtype;
  c.accept("stash_type");
  const auto whole = [&](size_t i) -> std::optional<Dim> {
    if (!is_float(dtype)) return c.size(i);
    const Known& known = c.frame.scope.known(c[i]);
    if (known.elements.size() == 1 && known.elements[0].is_symbolic()) return known.elements[0].whole;
    const double number = c.number(i);
    return number == std::floor(number) && std::abs(number) < 0x1p53
               ? std::optional(Dim(static_cast<int64_t>(number)))
               : std::nullopt;
  };
  const auto start = whole(0), limit = whole(1), step = whole(2);
  Dim count = 0;
  if (start && limit && step) {
    const int64_t sign = c.fixed(*step) < 0 ? -1 : 1;
    count = ceil_div(greatest((*limit - *start) * sign, 0), *step * sign);
  } else {
    const double steps =
        std::ceil(round_to(working, round_to(working, c.number(1) - c.number(0)) / c.number(2)));
    if (!(steps < 0x1p53)) fail("it has {} elements", steps);
    count = static_cast<int64_t>(std::max(steps, 0.0));
  }
  return convert(arange(c.builder, count, working) * convert(in[2], working) + convert(in[0], working),
                 dtype);
}

Value between_depth_and_space(Call& c) {
  const Value x = c[0];
  require_rank(x, 4, 4);
  const int64_t b = c.integer("blocksize");
  const bool depth_first = c.choice("mode", "DCR CRD") == "DCR";
  if (b < 1) fail("blocksize is {}; it must be positive", b);
  const Dims d = dims_of(x);
  if (c.is("SpaceToDepth")) {
    const Dim h = floor_div(d[2], b), w = floor_div(d[3], b);
    const Value blocks = reshaped(x, {d[0], d[1], h, b, w, b});
    return reshape(transpose(blocks, depth_first ? Axes{0, 3, 5, 1, 2, 4} : Axes{0, 1, 3, 5, 2, 4}),
                   {d[0], d[1] * b * b, h, w});
  }
  if (!depth_first) return call("pixel_shuffle", {x}, {{"upscale_factor", b}});
  const Dim channels = floor_div(d[1], Dim(b) * b);
  return reshape(transpose(reshaped(x, {d[0], b, b, channels, d[2], d[3]}), {0, 3, 4, 1, 5, 2}),
                 {d[0], channels, d[2] * b, d[3] * b});
}

Values items_of(Call& c) {
  const Wire& wire = c.wire(0);
  if (!wire.items) fail("its first input must be a sequence");
  Values items;
  for (const Value item : *wire.items) items.push_back(c.frame.scope.local(item));
  return items;
}

Wire split_to_sequence(Call& c) {
  const Value x = c[0];
  const int64_t axis = c.axis(x, 0);
  const bool keeps = c.flag("keepdims", true) || c.has(1);
  if (c.has(1) && rank_of(c[1]) > 0) return {.items = parts_of(x, axis, c.sizes(1))};
  const int64_t length = c.has(1) ? c.integer(1) : 1, size = c.fixed(x.shape()[axis]);
  if (length < 1) fail("split is {}; it must be positive", length);
  Values items;
  for (int64_t start = 0; start < size; start += length) {
    c.frame.importer.spend();
    const Value part = narrow(x, axis, start, std::min(length, size - start));
    items.push_back(keeps ? part : reshape(part, spliced(x, axis, axis + 1, {})));
  }
  return {.items = items};
}

Wire edited_sequence(Call& c) {
  Values items = items_of(c);
  const bool inserts = c.is("SequenceInsert");
  const int64_t count = std::ssize(items), last = inserts ? count : count - 1;
  const size_t input = inserts ? 2 : 1;
  const int64_t given = c.has(input) || c.is("SequenceAt") ? c.integer(input) : last,
                place = given < 0 ? given + count : given;
  if (place < 0 || place > last) fail("position {} is out of range for {} tensors", given, count);
  if (c.is("SequenceAt")) return {items[place]};
  inserts ? items.insert(items.begin() + place, c[1]) : items.erase(items.begin() + place);
  return {.items = items};
}

}  // namespace

Rules shape_rules() {
  return {
      {"Constant", constant},
      {"ConstantOfShape",
       [](Call& c) {
         const Value number =
             c.has("value") ? reshape(c.table(c.tensor("value")), {}) : c.scalar(DType::f32, 0);
         return broadcast(number, Shape(c.sizes(0)));
       }},
      {"Identity OptionalGetElement", [](Call& c) { return Wire(c.wire(0)); }},
      {"OptionalHasElement",
       [](Call& c) { return c.scalar(DType::boolean, c.has(0) && c.wire(0).refusal.empty() ? 1 : 0); }},
      {"Shape", shape},
      {"Size", [](Call& c) { return size_value(c.builder, c[0].shape().count()); }},
      {"Range", range},
      {"EyeLike",
       [](Call& c) {
         require_rank(c[0], 2, 2);
         const Value diagonal = places(c[0], 1) - places(c[0], 0);
         return convert(equal(diagonal, static_cast<double>(c.integer("k", 0))),
                        c.dtype("dtype", c[0].dtype()));
       }},
      {"Reshape", reshape_to},
      {"Flatten", flatten},
      {"Squeeze", squeeze},
      {"Unsqueeze", unsqueeze},
      {"Transpose",
       [](Call& c) {
         const Axes forward = axes_from(0, rank_of(c[0]));
         return transpose(c[0], c.integers("perm", Axes(forward.rbegin(), forward.rend())));
       }},
      {"Expand", expand},
      {"Tile", tile},
      {"Concat",
       [](Call& c) {
         return concatenated(c.from(0), c.opset < 4 ? c.integer("axis", 1) : c.integer("axis"));
       }},
      {"Slice", slice_of},
      {"Split", split},
      {"Pad", pad_with},
      {"CenterCropPad", center_crop_pad},
      {"DepthToSpace SpaceToDepth", between_depth_and_space},

      {"SequenceEmpty", [](Call& c) { return c.dtype("dtype", DType::f32), Wire{.items = Values()}; }},
      {"SequenceConstruct", [](Call& c) { return Wire{.items = c.from(0)}; }},
      {"SequenceLength", [](Call& c) { return size_value(c.builder, std::ssize(items_of(c))); }},
      {"SequenceAt SequenceInsert SequenceErase", edited_sequence},
      {"SplitToSequence", split_to_sequence},
      {"ConcatFromSequence",
       [](Call& c) {
         const Values items = items_of(c);
         if (items.empty()) fail("the sequence is empty");
         const int64_t axis = c.integer("axis");
         return c.flag("new_axis") ? applied("stack", items, {{"dim", axis}})[0] : concatenated(items, axis);
       }},
  };
}

}  // namespace prim::onnx
