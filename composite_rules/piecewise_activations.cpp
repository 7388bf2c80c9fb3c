// The activations that are made of pieces.
#include "prim/composite_rules/elementwise.h"

namespace prim {
namespace {

constexpr Contract activation = activation_contract;

Value leaky(Value x, const Operand& slope) { return where(x > 0, x, x * slope); }

// A vector of slopes lies along the channels; weights of higher rank broadcast as they are.
Value prelu(Value x, Value weight, const Attributes& a) {
  const size_t rank = x.shape().rank();
  if (weight.shape().rank() == 1 && weight.shape()[0] == 1) weight = reshape(weight, {});
  if (weight.shape().rank() == 1) {
    const size_t axis = rank < 2 ? rank : normalise_axis(a.integer("dim"), rank, "prelu");
    const Dim channels = rank < 2 ? 1 : x.shape()[axis];
    if (weight.shape()[0] != channels) {
      fail("weight has {} elements; it must have 1, or one for each of x's {} channels",
           to_string(weight.shape()[0]), to_string(channels));
    }
    std::vector<Dim> dims(rank - axis, 1);
    dims[0] = channels;
    weight = reshape(weight, Shape(std::move(dims)));
  }
  if (broadcast_shapes(x.shape(), weight.shape(), "prelu") != x.shape())
    fail("weight's shape {} does not stretch to x's {}", to_string(weight.shape()), to_string(x.shape()));
  if (!is_float(x.dtype()) || weight.dtype() != x.dtype())
    fail("x is {} and weight is {}; they must be one float type", name_of(x.dtype()),
         name_of(weight.dtype()));
  return call("leaky_relu_tensor", {x, weight});
}

Value maxout(Value x, const Attributes& a) {
  const int64_t axis = axis_of(x, a.integer("dim"));
  const int64_t groups = a.integer("groups");
  const Dim size = x.shape()[axis];
  if (groups < 1) fail("groups is {}; it must be at least 1", groups);
  if (size.as_constant().value_or(0) % groups != 0)
    fail("dim {} has {} elements, which is no multiple of groups ({})", axis, to_string(size), groups);
  Dims dims = dims_of(x);
  dims[axis] = floor_div(size, groups);
  const Shape result(dims);
  dims.insert(dims.begin() + axis + 1, groups);
  return reshape(amax(reshape(x, Shape(std::move(dims))), {axis + 1}), result);
}

void declare_rectifiers(Catalogue& ops) {
  ops.add(with_integers({.name = "relu",
                         .summary = "max(x, 0)",
                         .notes = "The slope at 0 is 0.",
                         .contract = activation,
                         .rule = [](Value x) { return where(x < 0, 0, x); }}));

  ops.add({.name = "relu2",
           .aliases = {"squared_relu"},
           .summary = "relu(x)^2",
           .contract = activation,
           .rule = [](Value x) { return square(call("relu", {x})); }});

  ops.add({.name = "leaky_relu",
           .summary = "x if x > 0, else negative_slope * x",
           .notes = "The slope at 0 is negative_slope.",
           .attributes = {{"negative_slope", 0.01, {2.5, -0.3}, {"alpha"}}},
           .contract = activation,
           .rule = [](Value x, const Attributes& a) { return leaky(x, a.number("negative_slope")); }});

  ops.add({.name = "leaky_relu_tensor",
           .summary = "x if x > 0, else slope * x",
           .notes = "ONNX's PRelu. The slope at 0 is the negative side's.",
           .inputs = {{"x"}, {"slope"}},
           .contract = activation,
           .rule = [](Value x, Value slope) { return leaky(x, slope); }});

  ops.add(
      {.name = "prelu",
       .summary = "x if x > 0, else weight * x, with one weight or one for each channel",
       .notes =
           "The channels lie along dim. A weight of rank 2 or more broadcasts. The slope at 0 is the weight.",
       .form = Form::general,
       .inputs = {{"x"}, {"weight"}},
       .attributes = {{"dim", int64_t{1}, {}, {"axis"}}},
       .contract = activation,
       .examples = {{{{2, 3, 5}, {3}}},
                    {{{4, 3}, {3}}, {{"dim", int64_t{-1}}}},
                    {{{7}, {1}}},
                    {{Extents{}, Extents{}}},
                    {{{0, 3}, {3}}},
                    {{{2, 3, 2}, {1, 3, 2}}}},
       .in_place = true,
       .fused_by = "leaky_relu_tensor",
       .rule = prelu});

  ops.add(
      {.name = "rrelu",
       .summary = "leaky_relu with the slope (lower + upper) / 2",
       .notes = "The form for evaluation. To train, give leaky_relu_tensor the slopes that were drawn.",
       .attributes = {{"lower", 1.0 / 8, {0.1}}, {"upper", 1.0 / 3, {0.9}}},
       .contract = activation,
       .validate =
           [](const Attributes& a) {
             if (a.number("lower") > a.number("upper"))
               fail("rrelu: lower ({}) is above upper ({})", a.number("lower"), a.number("upper"));
           },
       .rule = [](Value x,
                  const Attributes& a) { return leaky(x, (a.number("lower") + a.number("upper")) / 2); }});

  ops.add(
      {.name = "maxout",
       .summary = "the maximum of each run of `groups` elements along dim",
       .notes = "A tie shares the gradient evenly, as in amax. Paddle gives it all to the first.",
       .form = Form::general,
       .attributes = {{"groups", int64_t{2}}, {"dim", int64_t{1}, {}, {"axis"}}},
       .examples = {{{{2, 6, 3}}}, {{{2, 6}}, {{"groups", int64_t{3}}, {"dim", int64_t{-1}}}}, {{{0, 4}}}},
       .rule = maxout});
}

void declare_exponential_units(Catalogue& ops) {
  ops.add(
      {.name = "elu",
       .summary = "x if x > 0, else alpha * (e^x - 1)",
       .notes = "The slope at 0 is alpha.",
       .attributes = {{"alpha", 1.0, {1.7}}},
       .contract = activation,
       .rule = [](Value x, const Attributes& a) { return where(x > 0, x, a.number("alpha") * expm1(x)); }});

  ops.add({.name = "celu",
           .summary = "x if x > 0, else alpha * (e^(x / alpha) - 1)",
           .attributes = {{"alpha", 1.0, {1.7}}},
           .contract = activation,
           .validate = [](const Attributes& a) { require_divisor("celu", a, "alpha"); },
           .rule =
               [](Value x, const Attributes& a) {
                 const double alpha = a.number("alpha");
                 return where(x > 0, x, alpha * expm1(x / alpha));
               }});

  ops.add(
      {.name = "selu",
       .summary = "scale * elu(x, alpha)",
       .notes = "The slope at 0 is scale * alpha.",
       .attributes = {{"scale", 1.0507009873554805, {2.5}, {"gamma"}}, {"alpha", 1.6732632423543772, {0.7}}},
       .contract = activation,
       .rule = [](Value x, const Attributes& a) {
         const double scale = a.number("scale");
         return where(x > 0, scale * x, (scale * a.number("alpha")) * expm1(x));
       }});
}

void declare_saturating(Catalogue& ops) {
  ops.add({.name = "hardtanh",
           .summary = "x clamped to [min_val, max_val]",
           .notes = "The slope at either bound is 0.",
           .attributes = {{"min_val", -1.0, {0.0, -2.3}, {"min", "t_min"}},
                          {"max_val", 1.0, {6.0, 0.1}, {"max", "t_max"}}},
           .contract = activation,
           .validate =
               [](const Attributes& a) {
                 if (a.number("min_val") > a.number("max_val"))
                   fail("hardtanh: min_val ({}) is above max_val ({})", a.number("min_val"),
                        a.number("max_val"));
               },
           .rule =
               [](Value x, const Attributes& a) {
                 const double low = a.number("min_val");
                 const double high = a.number("max_val");
                 return where(x < low, low, where(x > high, high, x));
               }});

  ops.add({.name = "relu6",
           .summary = "x clamped to [0, 6]",
           .notes = "The slope at 0 and at 6 is 0.",
           .contract = activation,
           .rule = [](Value x) { return call("hardtanh", {x}, {{"min_val", 0.0}, {"max_val", 6.0}}); }});

  // Measured from the foot of the ramp, so that the result does not cancel there.
  ops.add({.name = "hardsigmoid",
           .aliases = {"hard_sigmoid"},
           .summary = "slope * x + offset, clamped to [0, 1]",
           .notes = "The slope at either end of the ramp is 0. ONNX's default slope is 0.2. PyTorch rounds "
                    "the slope to f32 in its gradient, even in f64; here it is not rounded.",
           .attributes = {{"slope", 1.0 / 6, {0.2}, {"alpha"}}, {"offset", 0.5, {0.3}, {"beta"}}},
           .contract = activation,
           .validate = [](const Attributes& a) { require_positive("hardsigmoid", a, "slope"); },
           .rule =
               [](Value x, const Attributes& a) {
                 const double width = 1 / a.number("slope");
                 const double foot = -a.number("offset") * width;
                 return where(x <= foot, 0, where(x >= foot + width, 1, (x - foot) / width));
               }});

  ops.add(
      {.name = "hardswish",
       .aliases = {"hard_swish"},
       .summary = "x * clamp(x + 3, 0, 6) / 6",
       .notes =
           "The slope is 0 at -3 and 1 at 3. At -inf the result is the limit, -0, where PyTorch gives NaN.",
       .contract = activation,
       .rule = [](Value x) { return max(x, -3) * (clamp(x + 3, 0, 6) / 6); }});
}

Op shrink(std::string name, std::string alias, std::string summary, Formula rule) {
  return {.name = name,
          .aliases = {std::move(alias)},
          .summary = std::move(summary),
          .notes = "The slope at -lambd and at lambd is 0.",
          .attributes = {{"lambd", 0.5, {1.3}, {"threshold"}}},
          .contract = activation,
          .validate = [name](const Attributes& a) { require_not_negative(name, a, "lambd"); },
          .rule = std::move(rule)};
}

Op thresholding(std::string name, double threshold) {
  return {.name = std::move(name),
          .summary = "value if x <= threshold, else x",
          .notes = "The slope at the threshold is 0. A NaN is passed on.",
          .attributes = {{"threshold", threshold, {-0.7}}, {"value", 0.0, {2.5}}},
          .contract = activation,
          .rule = [](Value x, const Attributes& a) {
            return where(x <= a.number("threshold"), a.number("value"), x);
          }};
}

void declare_thresholds(Catalogue& ops) {
  ops.add(shrink("hardshrink", "hard_shrink", "0 if |x| <= lambd, else x",
                 [](Value x, const Attributes& a) { return where(abs(x) <= a.number("lambd"), 0, x); }))
      .notes += " A negative lambd is refused, since it would shrink nothing; PyTorch takes one.";
  ops.add(shrink("softshrink", "soft_shrink", "x moved towards 0 by lambd, and no further",
                 [](Value x, const Attributes& a) {
                   const double lambd = a.number("lambd");
                   return where(abs(x) <= lambd, 0, x - where(x < 0, full_like(x, -lambd), lambd));
                 }));
  ops.add(thresholding("threshold", 0));
  ops.add(thresholding("thresholded_relu", 1));
}

}  // namespace

void declare_piecewise_activations(Catalogue& ops) {
  declare_rectifiers(ops);
  declare_exponential_units(ops);
  declare_saturating(ops);
  declare_thresholds(ops);
}

}  // namespace prim
