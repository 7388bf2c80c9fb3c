#include "prim/checker/judge/bias.h"

#include <cmath>

#include "prim/primitives/primitive.h"

namespace prim {
namespace {

constexpr int64_t fewest_samples = 500;
// In storage roundoffs. Truncation gives 0.72, and honest double rounding up to about half of that.
constexpr double largest_honest_gain = 0.53;

// A kernel that works in 16 bits rounds its constants too, and those errors do all lean one way.
double gain_of_constants(const Problem& problem) {
  double gain = 0;
  for (const Node& node : problem.graph(Quantity::value)->nodes) {
    if (!is(*node.op, Primitive::constant)) continue;
    const double number = node.attributes.get<Real>("value").to_double();
    const double error =
        std::abs(round_to(problem.dtype, number) / number - 1) / format_of(problem.dtype).unit_roundoff;
    if (error <= 1) gain = std::max(gain, error);
  }
  return gain;
}

}  // namespace

std::optional<std::string> bias_of(Assessment& assessment, size_t output, std::span<const double> got) {
  const Problem& problem = assessment.problem();
  const FloatFormat& format = format_of(problem.dtype);
  Wide along = 0;
  Wide weights = 0;
  int64_t samples = 0;
  int64_t due_to_grow = 0;
  int64_t cut_instead = 0;
  int64_t grown_instead = 0;
  for (int64_t i = 0; i < std::ssize(got); ++i) {
    const Wide exact = assessment.get(Quantity::value, output, i);
    const double nearest = round_to(problem.dtype, static_cast<double>(exact));
    if (!std::isfinite(got[i]) || !std::isfinite(nearest) || std::abs(exact) < format.smallest_normal)
      continue;
    if (nearest == exact && got[i] == exact) continue;
    if (!problem.excerpt) {
      const Wide reach = assessment.rounding_radius(output, i) + assessment.allowance(output, i);
      // Such an error was ruled on by itself: a failure, or a jump on a value that rounding left undecided.
      if (std::abs(got[i] - exact) > 4 * reach) continue;
      along += exact * (got[i] - exact) / (reach * reach);
      weights += exact * exact / (reach * reach);
    }
    ++samples;
    if (std::abs(nearest) > std::abs(exact)) {
      ++due_to_grow;
      cut_instead += got[i] == neighbour(problem.dtype, nearest, nearest > 0 ? -1 : 1) ? 1 : 0;
    }
    grown_instead += std::abs(got[i]) > std::abs(nearest) ? 1 : 0;
  }
  if (samples < fewest_samples) return std::nullopt;
  const std::string& name = problem.outputs[output].name;
  if (5 * due_to_grow > samples && 100 * cut_instead > 93 * due_to_grow && 50 * grown_instead < samples) {
    return fmt::format("{} is cut towards zero, not rounded to nearest", name);
  }
  // In a traced graph one honest rounding, as of a row's scale, may lean on any number of results.
  if (problem.excerpt) return std::nullopt;
  const auto gain = static_cast<double>(along / weights);
  if (std::abs(gain) <= (largest_honest_gain + gain_of_constants(problem)) * format.unit_roundoff)
    return std::nullopt;
  return fmt::format("{} is {:.2g}% too {} on average", name, 100 * std::abs(gain),
                     gain > 0 ? "large" : "small");
}

}  // namespace prim
