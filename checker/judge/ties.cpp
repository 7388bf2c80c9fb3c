#include "prim/checker/judge/ties.h"

#include <algorithm>

#include "prim/ir/text.h"

namespace prim {
namespace {

// As shares of the largest jump in one gradient.
constexpr double steady_within = 0.001;
constexpr double miscounted_from = 0.05;

struct Place {
  size_t output;
  int64_t index;
};

std::optional<std::string> miscount(Assessment& assessment, std::span<const Tensor> got,
                                    const std::vector<Place>& places) {
  Wide exact = 0;
  Wide total = 0;
  Wide size = 0;
  Wide jump = 0;
  for (const auto [output, index] : places) {
    const Wide value = assessment.get(Quantity::value, output, index);
    const auto [low, high] = assessment.sides(output, index);
    exact += value;
    size += std::abs(value);
    total += load_element(got[output].dtype, got[output].address(index));
    jump = std::max(jump, high - low);
  }
  for (Assessment& side : assessment.neighbours()) {
    Wide there = 0;
    for (const auto [output, index] : places) there += side.get(Quantity::value, output, index);
    if (!(std::abs(there - exact) < steady_within * jump)) return std::nullopt;
  }
  const Wide rounding = 2 * format_of(assessment.problem().dtype).unit_roundoff * size;
  if (jump < miscounted_from * size / std::ssize(places) ||
      !(std::abs(total - exact) > miscounted_from * jump + rounding))
    return std::nullopt;
  return fmt::format("the gradients add up to {:.4g}, but to {:.4g} however the tie is broken",
                     static_cast<double>(total), static_cast<double>(exact));
}

}  // namespace

std::optional<std::string> miscounted_tie(Assessment& assessment, std::span<const Tensor> got) {
  const Problem& problem = assessment.problem();
  std::vector<Place> places;
  if (problem.form != Form::elementwise) {
    for (size_t output = 0; output < got.size(); ++output) {
      for (int64_t index = 0; index < got[output].count(); ++index) places.push_back({output, index});
    }
    return miscount(assessment, got, places);
  }
  for (int64_t index = 0; index < got[0].count() && got.size() > 1; ++index) {
    if (assessment.get(Quantity::undecided, 0, index) == 0) continue;
    places.clear();
    for (size_t output = 0; output < got.size(); ++output) places.push_back({output, index});
    const auto fault = miscount(assessment, got, places);
    if (!fault) continue;
    std::vector<std::string> inputs;
    for (size_t port = 0; port < problem.inputs.size(); ++port)
      inputs.push_back(fmt::format("{} = {}", problem.inputs[port].name, assessment.input(port, index)));
    return fmt::format("at {} {}", join(inputs, ", "), *fault);
  }
  return std::nullopt;
}

}  // namespace prim
