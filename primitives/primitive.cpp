#include "prim/primitives/primitive.h"

#include <algorithm>
#include <functional>

#include "prim/primitives/control_flow.h"
#include "prim/primitives/structure.h"

namespace prim {
namespace {

using Types = std::vector<TensorType>;
using Axes = std::vector<int64_t>;

// A third derivative reaches three orders above the one it starts from.
constexpr int64_t highest_bessel_order = 8;
constexpr int64_t highest_polygamma_order = 20;

auto order_within(const char* op, const char* attribute, int64_t highest) {
  return [=](const Attributes& attributes) {
    if (const int64_t order = attributes.integer(attribute); order < 0 || order > highest) {
      fail("{}: {} is {}; it must be 0 to {}, and each derivative needs one more", op, attribute, order,
           highest);
    }
  };
}

const std::vector<Input> two_inputs{{"a"}, {"b"}};
const AttributeSpec dtype_attribute{"dtype", DType::f32};
const AttributeSpec shape_attribute{"shape", Shape()};

Types declared_type(const Instance& node) {
  return {{node.attributes.get<DType>("dtype"), node.attributes.get<Shape>("shape")}};
}

Types mask_type(const Instance& node) { return {{DType::boolean, node.operands[0].shape}}; }

Types converted_type(const Instance& node) {
  return {{node.attributes.get<DType>("dtype"), node.operands[0].shape}};
}

Types broadcast_type(const Instance& node) {
  const auto& [dtype, from] = node.operands[0];
  const auto& to = node.attributes.get<Shape>("shape");
  if (broadcast_shapes(to, from, "broadcast") != to) {
    fail("broadcast: shape {} does not stretch to {}", to_string(from), to_string(to));
  }
  return {{dtype, to}};
}

Types reshaped_type(const Instance& node) {
  const auto& [dtype, from] = node.operands[0];
  const auto& to = node.attributes.get<Shape>("shape");
  if (from.count() != to.count()) {
    fail("reshape: shapes {} and {} hold different numbers of elements", to_string(from), to_string(to));
  }
  return {{dtype, to}};
}

Types reduced_type(const Instance& node) {
  const auto& [dtype, shape] = node.operands[0];
  const Axes& axes = node.attributes.get<Axes>("dim");
  if (std::ranges::adjacent_find(axes, std::greater_equal()) != axes.end() ||
      (!axes.empty() && axes[0] < 0)) {
    fail("{}: dim {} must count from 0, in increasing order", node.op.name, to_string(Attribute(axes)));
  }
  std::vector<Dim> dims(shape.dims().begin(), shape.dims().end());
  for (const int64_t axis : axes) dims[normalise_axis(axis, dims.size(), node.op.name)] = 1;
  return {{dtype, Shape(std::move(dims))}};
}

Op reduction(std::string name, std::string summary) {
  return {.name = std::move(name),
          .summary = std::move(summary),
          .form = Form::general,
          .attributes = {{"dim", Axes{0}, {}, {"axis"}}},
          .examples = {{{{3, 4}}, {{"dim", Axes{1}}}},
                       {{{2, 3, 2}}, {{"dim", Axes{0, 2}}}},
                       {{{37, 1000}}, {{"dim", Axes{1}}}},
                       {{{1000, 37}}, {{"dim", Axes{0}}}},
                       {{{3, 0}}, {{"dim", Axes{1}}}}},
          .infer = reduced_type};
}

Op comparison(std::string name, std::string alias, std::string summary) {
  return {.name = std::move(name),
          .aliases = {std::move(alias)},
          .summary = std::move(summary),
          .inputs = two_inputs,
          .infer = mask_type};
}

Op declaration(Primitive primitive) {
  constexpr Contract relative{.exact_inputs = true};
  switch (primitive) {
    case Primitive::constant:
      return {.name = "constant",
              .summary = "an exact number, rounded to the dtype and repeated to fill the shape",
              .form = Form::general,
              .inputs = {},
              .attributes = {{"value", Real(0)}, dtype_attribute, shape_attribute},
              .infer = declared_type};
    case Primitive::dimension:
      return {.name = "dimension",
              .summary = "the number of elements in the shape `of`, repeated to fill the shape",
              .form = Form::general,
              .inputs = {},
              .attributes = {{"of", Shape()}, dtype_attribute, shape_attribute},
              .infer = declared_type};
    case Primitive::add: return {.name = "add", .summary = "a + b", .inputs = two_inputs};
    case Primitive::sub:
      return {.name = "sub", .aliases = {"subtract"}, .summary = "a - b", .inputs = two_inputs};
    case Primitive::mul:
      return {.name = "mul", .aliases = {"multiply"}, .summary = "a * b", .inputs = two_inputs};
    case Primitive::div:
      return {.name = "div", .aliases = {"divide"}, .summary = "a / b", .inputs = two_inputs};
    case Primitive::neg: return {.name = "neg", .aliases = {"negative"}, .summary = "-x"};
    case Primitive::abs: return {.name = "abs", .summary = "|x|"};
    case Primitive::floor: return {.name = "floor", .summary = "the greatest integer not above x"};
    case Primitive::sqrt:
      return {.name = "sqrt", .summary = "square root", .inputs = {{.name = "x", .domain = {0}}}};
    case Primitive::copysign:
      return {.name = "copysign", .summary = "|a| with the sign of b", .inputs = two_inputs};
    case Primitive::maximum:
      return {.name = "maximum", .summary = "the larger; NaN if either is", .inputs = two_inputs};
    case Primitive::minimum:
      return {.name = "minimum", .summary = "the smaller; NaN if either is", .inputs = two_inputs};
    case Primitive::exp: return {.name = "exp", .summary = "e^x"};
    case Primitive::expm1: return {.name = "expm1", .summary = "e^x - 1, accurate near 0"};
    case Primitive::log2:
      return {.name = "log2",
              .summary = "logarithm to base 2",
              .inputs = {{.name = "x", .domain = {0}}},
              .contract = relative};
    case Primitive::log1p:
      return {.name = "log1p",
              .summary = "log(1 + x), accurate near 0",
              .inputs = {{.name = "x", .domain = {-1}}},
              .contract = relative};
    case Primitive::erf: return {.name = "erf", .summary = "the error function"};
    case Primitive::erfc: return {.name = "erfc", .summary = "1 - erf(x), accurate for large x"};
    case Primitive::sin: return {.name = "sin", .summary = "sine", .contract = relative};
    case Primitive::cos: return {.name = "cos", .summary = "cosine", .contract = relative};
    case Primitive::fmod:
      return {.name = "fmod",
              .summary = "a - b * trunc(a / b), exactly",
              .notes =
                  "Has the sign of a. NaN where b is 0 or a is infinite. The slope by b is minus the exact "
                  "whole quotient, and 0 where b is 0.",
              .inputs = two_inputs,
              .contract = relative};
    case Primitive::atan2:
      return {
          .name = "atan2",
          .aliases = {"arctan2"},
          .summary = "the angle of the point (b, a)",
          .notes = "In [-pi, pi], with C's values at zeros and infinities. Both slopes are 0 at the origin.",
          .inputs = two_inputs};
    case Primitive::pow:
      return {
          .name = "pow",
          .summary = "a^b",
          .notes =
              "C's special values: 1 where b is 0 or a is 1, even beside a NaN; NaN for a negative a unless "
              "b is whole. The slope by a is 0 where b is 0, and that by b is 0 where a is 0 and b >= 0.",
          .inputs = {{.name = "a", .domain = {0}}, {"b"}}};
    case Primitive::erfinv:
      return {.name = "erfinv",
              .summary = "the inverse of erf",
              .notes = "Infinite at -1 and 1, and NaN beyond them.",
              .inputs = {{.name = "x", .domain = {-1, 1}}}};
    case Primitive::lgamma:
      return {.name = "lgamma",
              .aliases = {"gammaln"},
              .summary = "log |gamma(x)|",
              .notes = "inf at 0, the negative integers and both infinities."};
    case Primitive::polygamma:
      return {
          .name = "polygamma",
          .summary = "derivative number n + 1 of lgamma",
          .notes =
              "n is 0 to 20. At 0 it is the limit from the side of the zero's sign. At a negative integer "
              "it is NaN for n = 0, inf for an odd n, and -inf for another even n.",
          .attributes = {{"n", int64_t{1}, {int64_t{0}, int64_t{2}}}},
          .validate = order_within("polygamma", "n", highest_polygamma_order)};
    case Primitive::bessel_i:
      return {.name = "bessel_i",
              .summary = "modified Bessel function of the first kind, of whole order",
              .attributes = {{"order", int64_t{0}, {int64_t{1}, int64_t{2}}}},
              .validate = order_within("bessel_i", "order", highest_bessel_order)};
    case Primitive::lt: return comparison("lt", "less_than", "a < b");
    case Primitive::le: return comparison("le", "less_equal", "a <= b");
    case Primitive::eq: return comparison("eq", "equal", "a == b");
    case Primitive::where:
      return {.name = "where",
              .summary = "a where the condition holds, else b",
              .inputs = {{.name = "condition", .boolean = true}, {"a"}, {"b"}}};
    case Primitive::convert:
      return {.name = "convert",
              .aliases = {"cast"},
              .summary = "x in another dtype, rounded to nearest even",
              .form = Form::general,
              .attributes = {dtype_attribute},
              .examples = {{{{2, 3}}, {{"dtype", DType::f64}}}},
              .infer = converted_type};
    case Primitive::stop_gradient:
      return {.name = "stop_gradient",
              .aliases = {"detach"},
              .summary = "x, taken as a constant by reverse mode",
              .form = Form::general,
              .attributes = {{.name = "cancels", .fallback = false, .semantic = false}},
              .infer = [](const Instance& node) { return Types{node.operands[0]}; }};
    case Primitive::broadcast:
      return {.name = "broadcast",
              .aliases = {"broadcast_to"},
              .summary = "x repeated along new leading axes and axes of size 1",
              .form = Form::general,
              .attributes = {shape_attribute},
              .examples = {{{{3, 1}}, {{"shape", Shape{2, 3, 2}}}}, {{Extents{}}, {{"shape", Shape{5}}}}},
              .infer = broadcast_type};
    case Primitive::reshape:
      return {.name = "reshape",
              .summary = "the same elements in row-major order, in another shape",
              .form = Form::general,
              .attributes = {shape_attribute},
              .examples = {{{{2, 6}}, {{"shape", Shape{3, 4}}}}},
              .infer = reshaped_type};
    case Primitive::iota:
      return {.name = "iota",
              .summary = "each element's index along dim",
              .form = Form::general,
              .inputs = {},
              .attributes = {{"dim", int64_t{0}, {}, {"axis"}}, dtype_attribute, shape_attribute},
              .infer = [](const Instance& node) {
                normalise_axis(node.attributes.integer("dim"), node.attributes.get<Shape>("shape").rank(),
                               "iota");
                return declared_type(node);
              }};
    case Primitive::transpose: return declare_transpose();
    case Primitive::slice: return declare_slice();
    case Primitive::pad: return declare_pad();
    case Primitive::gather: return declare_gather();
    case Primitive::scatter_add: return declare_scatter_add();
    case Primitive::argsort: return declare_argsort();
    case Primitive::linear_scan: return declare_linear_scan();
    case Primitive::running_max: return declare_running_max();
    case Primitive::conditional: return declare_conditional();
    case Primitive::loop: return declare_loop();
    case Primitive::matmul: return declare_matmul();
    case Primitive::sum: return reduction("sum", "the sum over some axes, which stay with size 1");
    case Primitive::amax: return reduction("amax", "the maximum over some axes, which stay with size 1");
  }
  throw InternalError("no such primitive");
}

}  // namespace

void declare_primitives(Catalogue& catalogue) {
  for (int opcode = 0; opcode <= static_cast<int>(Primitive::amax); ++opcode) {
    Op op = declaration(static_cast<Primitive>(opcode));
    op.opcode = opcode;
    catalogue.add(std::move(op));
  }
}

Primitive primitive_of(const Op& op) {
  if (!op.is_primitive()) fail("{} is a composite; decompose the graph first", op.name);
  return static_cast<Primitive>(op.opcode);
}

}  // namespace prim
