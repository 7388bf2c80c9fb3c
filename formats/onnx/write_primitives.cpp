// Each primitive as ONNX's ops, in the dtypes that ONNX Runtime has kernels for.
#include <cmath>
#include <numbers>

#include "prim/formats/onnx/writer.h"
#include "prim/ir/text.h"

namespace prim::onnx {
namespace {

const std::map<std::string_view, std::string> counterparts{
    {"add", "Add"}, {"sub", "Sub"},   {"mul", "Mul"}, {"div", "Div"}, {"neg", "Neg"},
    {"abs", "Abs"}, {"sqrt", "Sqrt"}, {"exp", "Exp"}, {"erf", "Erf"}, {"sin", "Sin"},
    {"cos", "Cos"}, {"pow", "Pow"},   {"lt", "Less"}, {"eq", "Equal"}};

// The narrow types only store numbers.
DType working_type(DType dtype) { return size_of(dtype) == 1 ? DType::i32 : compute_type(dtype); }

Shape with_rank(const Shape& shape, size_t rank) {
  Dims dims(rank - shape.rank(), 1);
  dims.insert(dims.end(), shape.dims().begin(), shape.dims().end());
  return Shape(std::move(dims));
}

class PrimitiveWriter {
 public:
  PrimitiveWriter(Writer& w, const Node& node, const Terms& in, const TensorType& type)
      : w_(w), a_(node.attributes), op_(*node.op), in_(in), type_(type), working_(working_type(type.dtype)) {}

  Term write() {
    if (type_.shape.count() == 0) return {w_.scalar(type_.dtype, 0), type_, {}};
    if (op_.form == Form::elementwise) return elementwise();
    switch (primitive_of(op_)) {
      case Primitive::constant: return {w_.scalar(type_.dtype, a_.get<Real>("value").to_double()), type_, {}};
      case Primitive::dimension:
        return {w_.cast(number(a_.get<Shape>("of").count()), DType::i64, type_.dtype), type_, {}};
      case Primitive::iota: return iota();
      case Primitive::convert:
        return {w_.cast(in_[0].name, in_[0].type.dtype, type_.dtype), type_, in_[0].held};
      case Primitive::stop_gradient:
      case Primitive::broadcast: return {in_[0].name, type_, in_[0].held};
      case Primitive::reshape: return reshape();
      case Primitive::transpose: return transpose();
      case Primitive::slice: return slice();
      case Primitive::pad: return pad();
      case Primitive::gather: return gather();
      case Primitive::scatter_add:
        w_.require_opset(16, "scatter_add");
        return result(w_.node("ScatterElements", {wide(0), w_.whole(in_[1]), wide(2)},
                              {{"axis", axis()}, {"reduction", "add"}}));
      case Primitive::argsort: return argsort();
      case Primitive::matmul: return result(w_.node("MatMul", {wide(0), wide(1)}));
      case Primitive::sum: return result(w_.over_axes("ReduceSum", wide(0), a_.get<Axes>("dim"), 13));
      case Primitive::amax: return amax();
      default: throw InternalError(op_.name + " has no fallback, and cannot be written as ONNX");
    }
  }

 private:
  int64_t axis() const {
    return static_cast<int64_t>(normalise_axis(a_.integer("dim"), type_.shape.rank(), op_.name));
  }
  std::string number(const Dim& size) { return w_.reshape(w_.size(size), {1}, {}); }
  std::string wide(size_t i) {
    return w_.cast(w_.whole(in_[i]), in_[i].type.dtype, working_type(in_[i].type.dtype));
  }
  Term result(const std::string& name) { return {w_.cast(name, working_, type_.dtype), type_}; }

  Term elementwise() {
    Shape held;
    for (const Term& term : in_) held = broadcast_shapes(held, term.held, op_.name);
    const DType dtype = in_.back().type.dtype, working = working_type(dtype);
    const bool selects = is(op_, Primitive::where);
    if (selects && dtype == DType::boolean) {
      const std::string other = w_.node("And", {w_.node("Not", {in_[0].name}), in_[2].name});
      return {w_.node("Or", {w_.node("And", {in_[0].name, in_[1].name}), other}), type_, held};
    }
    Names x;
    for (const Term& term : in_)
      x.push_back(selects && x.empty() ? term.name : w_.cast(term.name, dtype, working));
    const std::string y = formula(x, working);
    const bool compares = is(op_, Primitive::lt) || is(op_, Primitive::le) || is(op_, Primitive::eq);
    return {compares ? y : w_.cast(y, working, dtype), type_, held};
  }

  std::string formula(const Names& x, DType dtype) {
    if (const auto found = counterparts.find(op_.name); found != counterparts.end())
      return w_.node(found->second, x);
    const auto chosen = [&](const char* test) { return w_.node("Where", {w_.node(test, x), x[0], x[1]}); };
    switch (primitive_of(op_)) {
      case Primitive::where: return w_.node("Where", x);
      case Primitive::floor: return is_float(dtype) ? w_.node("Floor", x) : x[0];
      case Primitive::fmod: return w_.node("Mod", x, {{"fmod", int64_t{1}}});
      case Primitive::maximum: return is_float(dtype) ? w_.node("Max", x) : chosen("Greater");
      case Primitive::minimum: return is_float(dtype) ? w_.node("Min", x) : chosen("Less");
      case Primitive::log2: return w_.node("Div", {w_.node("Log", x), w_.scalar(dtype, std::numbers::ln2)});
      case Primitive::le:
        return w_.document.opset >= 12 ? w_.node("LessOrEqual", x)
                                       : w_.node("Or", {w_.node("Less", x), w_.node("Equal", x)});
      case Primitive::copysign: {
        // b + 1 / b has b's sign, at the zeros too.
        const std::string negative =
            w_.node("Less", {w_.node("Add", {x[1], w_.node("Reciprocal", {x[1]})}), w_.scalar(dtype, 0)});
        return w_.node("Mul", {w_.node("Abs", {x[0]}),
                               w_.node("Where", {negative, w_.scalar(dtype, -1), w_.scalar(dtype, 1)})});
      }
      default: throw InternalError(op_.name + " has no fallback, and cannot be written as ONNX");
    }
  }

  Term iota() {
    const Dim length = type_.shape[axis()];
    const Shape line = with_size(Shape(Dims(type_.shape.rank() - axis(), 1)), 0, length);
    const std::string range =
        w_.node("Range", {w_.scalar(DType::i64, 0), number(length), w_.scalar(DType::i64, 1)});
    return {w_.cast(w_.reshape(range, {length}, line), DType::i64, type_.dtype), type_, line};
  }

  Term reshape() {
    if (in_[0].held.count() == 1) return {w_.reshape(in_[0].name, in_[0].held, {}), type_, {}};
    return {w_.reshape(w_.whole(in_[0]), in_[0].type.shape, type_.shape), type_};
  }

  Term transpose() {
    const Axes& order = a_.get<Axes>("dims");
    if (in_[0].held.rank() == 0) return {in_[0].name, type_, {}};
    const Shape from = with_rank(in_[0].held, order.size());
    Dims held;
    for (const int64_t axis : order) held.push_back(from[axis]);
    return {w_.node("Transpose", {w_.reshape(in_[0].name, in_[0].held, from)}, {{"perm", order}}), type_,
            Shape(held)};
  }

  Term slice() {
    if (in_[0].held.rank() == 0) return {in_[0].name, type_, {}};
    const Shape& start = a_.get<Shape>("start");
    Dims starts, ends;
    Axes axes, steps;
    for (size_t i = 0; i < start.rank(); ++i) {
      const int64_t step = a_.get<Axes>("step")[i];
      if (start[i] == 0 && step == 1 && type_.shape[i] == in_[0].type.shape[i]) continue;
      starts.push_back(start[i]);
      ends.push_back(start[i] + type_.shape[i] * step);
      axes.push_back(static_cast<int64_t>(i));
      steps.push_back(step);
    }
    if (axes.empty()) return in_[0];
    return {w_.node("Slice", {w_.whole(in_[0]), w_.sizes(starts), w_.sizes(ends), w_.integers(axes),
                              w_.integers(steps)}),
            type_};
  }

  // A step puts zeros after each element. The last of them may stick out, and a negative pad cuts those.
  Term pad() {
    Shape shape = in_[0].type.shape;
    if (shape.count() == 0) return {w_.scalar(type_.dtype, 0), type_, {}};
    if (shape.rank() == 0) return in_[0];
    std::string x = wide(0);
    for (int64_t axis = 0; axis < std::ssize(shape.dims()); ++axis) {
      const int64_t step = a_.get<Axes>("step")[axis];
      if (step == 1) continue;
      const auto dims = shape.dims();
      const Shape columns{Shape(Dims(dims.begin(), dims.begin() + axis + 1)).count(), 1,
                          Shape(Dims(dims.begin() + axis + 1, dims.end())).count()};
      x = w_.node("Pad", {w_.reshape(x, shape, columns), w_.integers({0, 0, 0, 0, step - 1, 0})});
      shape = with_size(shape, axis, shape[axis] * step);
      x = w_.reshape(x, with_size(columns, 1, step), shape);
    }
    const Shape& start = a_.get<Shape>("start");
    Dims pads(start.dims().begin(), start.dims().end());
    for (size_t i = 0; i < shape.rank(); ++i) pads.push_back(type_.shape[i] - start[i] - shape[i]);
    return result(w_.node("Pad", {x, w_.sizes(pads)}));
  }

  // An index that changes only along the axis takes whole slices.
  Term gather() {
    const Shape held = with_rank(in_[1].held, type_.shape.rank());
    const Dim count = type_.shape[axis()];
    if (with_size(held, axis(), 1).count() != 1)
      return {w_.node("GatherElements", {w_.whole(in_[0]), w_.whole(in_[1])}, {{"axis", axis()}}), type_};
    const Shape own{held[axis()]};
    const TensorType vector{DType::i64, Shape{count}};
    const Term line{w_.reshape(in_[1].name, in_[1].held, own), vector, own};
    return {w_.node("Gather", {w_.whole(in_[0]), w_.whole(line)}, {{"axis", axis()}}), type_};
  }

  // TopK is stable, but leaves NaN's place open. So the NaNs are sorted as infinities, and then to their end.
  Term argsort() {
    const auto order_of = [&](const std::string& keys) {
      const Attrs attributes{{"axis", axis()}, {"largest", int64_t{a_.get<bool>("descending") ? 1 : 0}}};
      return w_.nodes("TopK", {keys, w_.size(type_.shape[axis()])}, attributes, 2)[1];
    };
    const auto ordered = [&](const std::string& x, const std::string& order) {
      return w_.node("GatherElements", {x, order}, {{"axis", axis()}});
    };
    const DType dtype = working_type(in_[0].type.dtype);
    const std::string x = wide(0);
    if (!is_float(dtype)) return {order_of(x), type_};
    const std::string is_nan = w_.node("IsNaN", {x});
    const std::string first = order_of(w_.node("Where", {is_nan, w_.scalar(dtype, HUGE_VAL), x}));
    return {ordered(first, order_of(ordered(w_.cast(is_nan, DType::boolean, DType::i32), first))), type_};
  }

  // ReduceMax leaves open what becomes of a NaN.
  Term amax() {
    const auto largest = [&](const std::string& x) {
      return w_.over_axes("ReduceMax", x, a_.get<Axes>("dim"), 18);
    };
    const std::string x = wide(0);
    if (in_[0].type.shape.count() == 0)
      return {w_.scalar(type_.dtype, type_.dtype == DType::boolean ? 0 : -HUGE_VAL), type_, {}};
    if (!is_float(working_)) return result(largest(x));
    const std::string nans = largest(w_.cast(w_.node("IsNaN", {x}), DType::boolean, working_));
    return result(w_.node(
        "Where", {w_.node("Greater", {nans, w_.scalar(working_, 0)}), w_.scalar(working_, NAN), largest(x)}));
  }

  Writer& w_;
  const Attributes& a_;
  const Op& op_;
  const Terms& in_;
  const TensorType& type_;
  DType working_;
};

}  // namespace

bool lacks_primitive(const Op& op, DType dtype) {
  static const Names always =
      split("expm1 log1p erfc atan2 erfinv lgamma polygamma bessel_i linear_scan running_max", ' ');
  return std::ranges::count(always, op.name) != 0 || (is(op, Primitive::erf) && dtype == DType::f64) ||
         (is(op, Primitive::fmod) && !is_float(dtype));
}

Term write_primitive(Writer& w, const Node& node, const Terms& in, const TensorType& type) {
  return PrimitiveWriter(w, node, in, type).write();
}

}  // namespace prim::onnx
