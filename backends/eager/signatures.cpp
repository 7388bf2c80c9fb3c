#include "prim/backends/eager/signatures.h"

#include <algorithm>

#include "prim/composite_rules/array_parts.h"

namespace prim::eager {
namespace {

using arrays::with_an_axis;
using Integers = std::vector<int64_t>;

// As in PyTorch, a scalar has one axis to name.
size_t axis_of(Value x, int64_t axis, std::string_view op) {
  return normalise_axis(axis, std::max<size_t>(x.shape().rank(), 1), op);
}

Shape origin_of(const Shape& shape) { return Shape(Dims(shape.rank(), 0)); }

Value corner(Value x, const Shape& shape) {
  return x.shape() == shape ? x : slice(x, origin_of(shape), Integers(shape.rank(), 1), shape);
}

Value summed(Value x, const Attributes& a) {
  const arrays::Reduction over(x, a);
  return over.shaped(sum(arrays::summable(x), over.axes));
}

Value largest(Value x, const Attributes& a) {
  const arrays::Reduction over(x, a);
  return over.shaped(amax(x, over.axes));
}

Value reshaped(Value x, const Attributes& a) {
  const Integers& sizes = a.get<Integers>("shape");
  Extents known;
  for (const int64_t size : sizes) {
    if (size < -1) fail("reshape: a size cannot be {}", size);
    if (size != -1) known.push_back(size);
  }
  const int64_t count = element_count(known);
  if (sizes.size() - known.size() > (count == 0 ? 0 : 1))
    fail("reshape: shape {} leaves more than one choice for -1", to_string(Attribute(sizes)));
  Dims dims;
  for (const int64_t size : sizes) dims.push_back(size == -1 ? floor_div(x.shape().count(), count) : size);
  if (Shape(dims).count() != x.shape().count())
    fail("reshape: shape {} cannot hold the elements of {}", to_string(Attribute(sizes)),
         to_string(x.shape()));
  return reshape(x, Shape(dims));
}

Value expanded(Value x, const Attributes& a) {
  return call("expand", {x}, {{"size", a.get<Integers>("shape")}});
}

Value transposed(Value x, const Attributes& a) {
  const Integers& first = a.get<Integers>("dims");
  const Integers& second = a.get<Integers>("dim1");
  if (second.empty()) return first.empty() && x.shape().rank() == 0 ? x : transpose(x, first);
  if (first.size() != 1 || second.size() != 1)
    fail("transpose: give the order of all axes, or two axes to exchange");
  return call("swapaxes", {x}, {{"dim0", first[0]}, {"dim1", second[0]}});
}

Value sliced(Value x, const Attributes& a) {
  const Integers& axes = a.get<Integers>("dim");
  const auto entry = [&](std::string_view name, size_t i) -> std::optional<int64_t> {
    const Integers& list = a.get<Integers>(name);
    if (list.empty()) return std::nullopt;
    if (list.size() != axes.size()) fail("slice: {} needs one entry for each of {} dims", name, axes.size());
    return list[i];
  };
  Dims sizes = dims_of(x);
  Dims starts(sizes.size(), 0);
  Integers steps(sizes.size(), 1);
  std::vector<bool> seen(sizes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    const size_t axis = normalise_axis(axes[i], sizes.size(), "slice");
    if (seen[axis]) fail("slice: dim {} is named twice", axes[i]);
    seen[axis] = true;
    const Dim size = sizes[axis];
    const auto place = [&](int64_t at) {
      constexpr int64_t far = int64_t{1} << 61;  // beyond any size, and safe to add to one
      return at < 0 ? max(size + std::max(at, -far), Dim(0)) : min(size, Dim(std::min(at, far)));
    };
    steps[axis] = entry("step", i).value_or(1);
    if (steps[axis] < 1) fail("slice: step {} must be positive", steps[axis]);
    starts[axis] = place(entry("start", i).value_or(0));
    const std::optional<int64_t> end = entry("end", i);
    const Dim length = max((end ? place(*end) : size) - starts[axis], Dim(0));
    sizes[axis] = floor_div(length - 1, steps[axis]) + 1;
  }
  return slice(x, Shape(starts), steps, Shape(sizes));
}

// The shape of the corner of x that the index reaches. `along` is an axis that is taken whole.
Shape reached(std::string_view op, std::string_view name, Value x, Value index, std::optional<size_t> along) {
  Dims dims = dims_of(index);
  bool fits = dims.size() == x.shape().rank();
  for (size_t axis = 0; fits && axis < dims.size(); ++axis) {
    if (axis == along) dims[axis] = x.shape()[axis];
    fits = (x.shape()[axis] - dims[axis]).as_constant().value_or(0) >= 0;
  }
  if (!fits) {
    fail("{}: index has shape {}, which does not fit in {} of shape {}", op, to_string(index.shape()), name,
         to_string(x.shape()));
  }
  return Shape(dims);
}

Value gathered(Value x, Value index, const Attributes& a) {
  const size_t axis = axis_of(x, a.integer("dim"), "gather");
  if (index.shape().count() == 0) return full(x.builder(), {x.dtype(), index.shape()}, 0);
  const Value places = with_an_axis(arrays::as_index(index));
  const Value whole = with_an_axis(x);
  const Value part = corner(whole, reached("gather", "x", whole, places, axis));
  return reshape(gather(part, a.integer("dim"), places), index.shape());
}

Value scattered(Value x, Value index, Value source, const Attributes& a) {
  const size_t axis = axis_of(x, a.integer("dim"), "scatter_add");
  if (index.shape().count() == 0) return x;
  const Value places = with_an_axis(arrays::as_index(index));
  const Value whole = with_an_axis(x);
  const Value terms = with_an_axis(source);
  const Value sums =
      scatter_add(corner(whole, reached("scatter_add", "x", whole, places, axis)), a.integer("dim"), places,
                  corner(terms, reached("scatter_add", "source", terms, places, {})));
  if (sums.shape() == whole.shape()) return reshape(sums, x.shape());
  const auto placed = [&](Value part) {
    return pad(part, origin_of(x.shape()), Integers(x.shape().rank(), 1), x.shape());
  };
  return where(placed(full(x.builder(), {DType::boolean, sums.shape()}, 1)), placed(sums), x);
}

Value ranked(Value x, const Attributes& a) {
  return reshape(argsort(with_an_axis(x), a.integer("dim"), a.get<bool>("descending")), x.shape());
}

}  // namespace

std::optional<Op> user_signature(const Catalogue& catalogue, const Op& op) {
  if (!op.is_primitive()) return std::nullopt;
  const auto with = [&](Formula rule, std::vector<AttributeSpec> attributes, std::string summary) {
    Op signature = op;
    signature.summary = std::move(summary);
    signature.attributes = std::move(attributes);
    signature.validate = nullptr;
    signature.rule = std::move(rule);
    return signature;
  };
  const std::vector<AttributeSpec> over_axes = arrays::over_dims();
  const AttributeSpec shape{"shape", Integers{}, {}, {"size"}};
  switch (primitive_of(op)) {
    case Primitive::sum: return with(summed, over_axes, "the sum over the axes dim, or over all");
    case Primitive::amax: return with(largest, over_axes, "the maximum over the axes dim, or over all");
    case Primitive::reshape: return with(reshaped, {shape}, op.summary + "; one size may be -1");
    case Primitive::broadcast: return with(expanded, {shape}, op.summary + "; -1 keeps a size");
    case Primitive::transpose:
      return with(transposed, {{"dims", Integers{}, {}, {"perm", "dim0"}}, {"dim1", Integers{}}},
                  "x with its axes in the order dims or, given two axes, with those exchanged");
    case Primitive::slice:
      return with(sliced,
                  {{"dim", Integers{0}, {}, {"axis", "axes"}},
                   {"start", Integers{}, {}, {"starts"}},
                   {"end", Integers{}, {}, {"ends"}},
                   {"step", Integers{}, {}, {"strides"}}},
                  "x[start:end:step] along each of the axes dim");
    case Primitive::pad: {
      const Op& general = catalogue.at("pad_nd");
      Op signature = with([](Value x, const Attributes& a) { return call("pad_nd", {x}, a); },
                          general.attributes, general.summary);
      signature.notes = general.notes;
      return signature;
    }
    case Primitive::gather: return with(gathered, op.attributes, op.summary);
    case Primitive::scatter_add: return with(scattered, op.attributes, op.summary);
    case Primitive::argsort: {
      Op signature = with(ranked, op.attributes, op.summary);
      signature.attributes.push_back({.name = "stable", .fallback = true, .semantic = false});
      return signature;
    }
    case Primitive::matmul:
      return with([](Value a, Value b) { return call("broadcast_matmul", {a, b}); }, {},
                  "the matrix product, of vectors and of batches that broadcast too");
    default: return std::nullopt;
  }
}

}  // namespace prim::eager
