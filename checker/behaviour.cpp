#include "prim/checker/behaviour.h"

#include <cmath>
#include <set>

#include "prim/backends/eager/function.h"
#include "prim/backends/reference/reference.h"
#include "prim/checker/cases/values.h"
#include "prim/ir/text.h"
#include "prim/primitives/value.h"
#include "prim/vjp/reverse.h"

namespace prim {
namespace {

constexpr int bits = 256;

struct Inputs {
  Values values;
  std::vector<Tensor> tensors;
};

// `count` inputs of all 1, except that input `varied` holds the numbers.
Inputs inputs_for(Builder& builder, const Op& op, size_t count, size_t varied, const Extents& sizes,
                  const std::vector<double>& numbers) {
  Inputs inputs;
  for (size_t i = 0; i < count; ++i) {
    const Input& input = op.inputs[i];
    const DType dtype = input.boolean ? DType::boolean : input.dtype.value_or(DType::f64);
    const Extents own = input.per_column ? Extents{sizes.back()} : sizes;
    inputs.values.push_back(builder.input(input.name, {dtype, Shape::of(own)}));
    inputs.tensors.push_back(
        Tensor::of(dtype, own, i == varied ? numbers : std::vector(numbers.size(), 1.0)));
  }
  return inputs;
}

std::vector<Profile::Point> points_at(const Catalogue& catalogue, const Op& op, size_t input,
                                      const std::vector<double>& xs) {
  Builder builder(catalogue);
  const Inputs inputs =
      inputs_for(builder, op, std::max(op.required_inputs(), input + 1), input, {std::ssize(xs)}, xs);
  Values outputs{builder.emit(op, inputs.values)[0]};
  if (is_float(outputs[0].dtype()) && op.inputs[input].differentiable) {
    const Values by{inputs.values[input]};
    outputs.push_back(or_zeros(gradients({outputs[0]}, {full_like(outputs[0], 1)}, by), by)[0]);
  }
  Reference reference(lowered(catalogue, std::move(builder).finish(outputs)), bits);
  reference.run(inputs.tensors);
  std::vector<Profile::Point> points;
  for (const double value : reference.rounded_output(0)) points.push_back({xs[points.size()], value});
  if (outputs.size() == 1) return points;
  const std::vector<double> slopes = reference.rounded_output(1);
  for (size_t i = 0; i < xs.size(); ++i) points[i].slope = slopes[i];
  return points;
}

bool differ(double a, double b) {
  if (!std::isfinite(a) || !std::isfinite(b)) return a != b && !(std::isnan(a) && std::isnan(b));
  return std::abs(a - b) > 1e-9 * std::max({1.0, std::abs(a), std::abs(b)});
}

bool differ(const Profile::Point& a, const Profile::Point& b) {
  return differ(a.value, b.value) || differ(a.slope.value_or(0), b.slope.value_or(0));
}

}  // namespace

Profile profile_of(const Catalogue& catalogue, const Op& op, size_t input) {
  const auto [low, high] = op.inputs.at(input).domain;
  std::vector<double> specials{-HUGE_VAL, -0.0, 0.0, HUGE_VAL};
  for (const double end : {low, high}) {
    if (std::ranges::count(specials, end) == 0) specials.push_back(end);
  }
  std::ranges::stable_sort(specials);
  specials.push_back(NAN);
  Profile profile{points_at(catalogue, op, input, specials)};

  // Most decisions only choose between two forms of one smooth function.
  const Problem problem(catalogue, op, {}, DType::f64, profile.specials[0].slope ? 1 : 0,
                        std::vector(op.inputs.size(), Extents{1}), {});
  // A primitive such as floor jumps with no decision. The search may end a little beside the place.
  std::set<double> places{-1, -0.5, 0, 0.5, 1};
  for (const double x : kinks_of(problem, input))
    places.insert(std::abs(x) < 1e-20 ? 0 : parse_number(fmt::format("{:.14g}", x), "a kink"));
  std::vector<double> around;
  for (const double x : places) {
    const double step = std::max(std::abs(x), 1.0) * 0x1p-42;
    if (x > low && x < high) around.insert(around.end(), {x - step, x + 0.0, x + step});
  }
  if (around.empty()) return profile;
  const std::vector<Profile::Point> points = points_at(catalogue, op, input, around);
  for (size_t i = 0; i < points.size(); i += 3) {
    const bool pole = !std::isfinite(points[i + 1].value);
    if (!pole && (differ(points[i], points[i + 2]) || differ(points[i], points[i + 1])))
      profile.kinks.push_back({points[i], points[i + 1], points[i + 2]});
  }
  return profile;
}

std::optional<std::vector<double>> result_on_row(const Catalogue& catalogue, const Op& op,
                                                 const std::vector<double>& row) {
  if (op.inputs.empty() || op.inputs[0].boolean || op.inputs[0].dtype) return std::nullopt;
  Builder builder(catalogue);
  const Inputs inputs = inputs_for(builder, op, op.required_inputs(), 0, {std::ssize(row)}, row);
  Values results;
  try {
    const std::vector<Operand> operands(inputs.values.begin(), inputs.values.end());
    results = eager::Function(catalogue, op).trace(builder, operands, {}, {});
  } catch (const Error&) {
    return std::nullopt;
  }
  Reference reference(lowered(catalogue, std::move(builder).finish(results)), bits);
  reference.run(inputs.tensors);
  return reference.rounded_output(0);
}

}  // namespace prim
