// The gradient verifier.
#include <algorithm>
#include <cmath>

#include "prim/checker/cases/values.h"
#include "prim/checker/rules/rules.h"
#include "prim/primitives/value.h"

namespace prim {
namespace {

// A difference over a step of 2^-step carries a rounding error of about 2^(step - bits) of the function's
// size. Agreement to many digits on a slope that is not 0 cannot be chance, so it settles a point at any
// precision. Nothing else does: tanh's slope at 200 comes out as 0 from 64 bits to 512. What is left goes on
// to the last precision, at which both that error and the step itself are below anything that an f64 can
// hold.
struct Precision {
  int bits;
  int step;
};
constexpr std::array<Precision, 3> precisions{{{192, 64}, {1024, 128}, {4096, 1200}}};
constexpr Wide agreement = 0x1p-44L;
constexpr Wide negligible = 0x1p-1090L;

// (the problem's inputs..., a direction) -> the slope along it of sum(outputs below * cotangents): as the VJP
// gives it, and by differences on the left and on the right. Neither difference uses the point itself, where
// the order below may have a kink.
std::shared_ptr<const Graph> slopes_graph(const Problem& below, const Problem& problem, size_t port,
                                          size_t output, int step_bits) {
  Builder builder(problem.catalogue);
  const Values inputs = builder.inputs_like(problem.definition());
  const Value direction = builder.input("direction", inputs[port].type());
  const auto total = [&](Value terms) {
    if (problem.form == Form::elementwise) return terms;
    return sum(reshape(convert(terms, DType::f64), {terms.shape().count()}), {0});
  };
  const Real step = Real::power(Real::two, -2 * step_bits);
  const auto moved_by = [&](double steps) {
    Values moved(inputs.begin(), inputs.begin() + std::ssize(below.inputs));
    moved[port] = moved[port] + direction * (step * steps);
    const Values outputs = replay(builder, below.definition(), moved);
    Value sum = total(outputs[0] * inputs[moved.size()]);
    for (size_t i = 1; i < outputs.size(); ++i) sum = sum + total(outputs[i] * inputs[moved.size() + i]);
    return sum;
  };
  const Values slopes{total(replay(builder, problem.definition(), inputs)[output] * direction),
                      (moved_by(-1) - moved_by(-2)) / step, (moved_by(2) - moved_by(1)) / step};
  return lowered(problem.catalogue, std::move(builder).finish(slopes));
}

std::vector<double> points_for(const Problem& problem, size_t port, Random& random) {
  std::vector<double> points = kinks_of(problem, port);
  std::erase_if(points, [](double x) { return std::abs(x) >= tail_limit; });
  points.insert(points.end(), {0, 1, -1, 1e-10, -1e-10, 30, -30, 200, -200, 1e20, -1e20});
  for (int i = 0; i < 12; ++i)
    points.push_back(ordinary_value(problem.inputs[port].domain, random, i < 8 ? 1 : 5));
  return points;
}

class Verifier {
 public:
  Verifier(Result& result, const Problem& below, const Problem& problem, size_t port, size_t output)
      : result_(result), below_(below), problem_(problem), port_(port), output_(output) {}

  // `inputs` ends in the direction. An elementwise problem has a point per element; any other is one point.
  void run(std::vector<Tensor> inputs) {
    for (const Precision& precision : precisions) {
      Reference reference(slopes_graph(below_, problem_, port_, output_, precision.step), precision.bits);
      reference.run(inputs);
      const std::vector<Wide> claimed = reference.output(0);
      const std::vector<Wide> left = reference.output(1);
      const std::vector<Wide> right = reference.output(2);
      std::vector<int64_t> open;
      for (int64_t i = 0; i < std::ssize(claimed); ++i) {
        const Wide size = std::abs(claimed[i]);
        if (!std::isfinite(left[i]) || !std::isfinite(right[i])) {
          ++result_.inputs_unjudged;
        } else if (size > negligible &&
                   std::abs(left[i] - claimed[i]) + std::abs(right[i] - claimed[i]) < agreement * size) {
          ++result_.inputs_checked;
        } else if (&precision != &precisions.back()) {
          open.push_back(i);
        } else {
          settle(inputs, i, claimed[i], std::min(left[i], right[i]), std::max(left[i], right[i]));
        }
      }
      if (open.empty()) return;
      if (problem_.form != Form::elementwise) continue;
      for (Tensor& input : inputs) {
        const std::vector<double> values = input.values();
        input = generate({"", DType::f64}, {std::ssize(open)}, [&](int64_t i) { return values[open[i]]; });
      }
    }
  }

 private:
  // At a kink, any slope between the two sides' is right. Near a pole the sides are beyond any float.
  void settle(const std::vector<Tensor>& inputs, int64_t index, Wide claimed, Wide low, Wide high) {
    const Wide size = std::max(std::abs(low), std::abs(high));
    if (size > std::numeric_limits<double>::max()) {
      ++result_.inputs_unjudged;
      return;
    }
    ++result_.inputs_checked;
    const Wide allowed = agreement * size + negligible;
    if (claimed >= low - allowed && claimed <= high + allowed) return;

    const bool elementwise = problem_.form == Form::elementwise;
    const double direction = elementwise ? inputs.back().values()[index] : 1;
    const Wide nearest = std::isnan(claimed) ? low : std::clamp(claimed, low, high);
    Sample sample{{},
                  problem_.outputs[output_].name,
                  {},
                  static_cast<double>(claimed / direction),
                  static_cast<double>(nearest / direction),
                  static_cast<double>(allowed / direction)};
    for (size_t port = 0; port < problem_.inputs.size() && elementwise; ++port) {
      sample.inputs.emplace_back(problem_.inputs[port].name, inputs[port].values()[index]);
    }
    if (result_.findings.empty()) {
      result_.findings.push_back(
          {.symptom = Symptom::wrong_vjp,
           .probe = "finite_differences",
           .sample = sample,
           .detail = elementwise ? "" : "along a random direction of " + problem_.inputs[port_].name});
    }
    ++result_.findings[0].count;
  }

  Result& result_;
  const Problem& below_;
  const Problem& problem_;
  size_t port_;
  size_t output_;
};

}  // namespace

void check_gradient(Result& result, const Problem& below, const Problem& problem,
                    std::span<const Extents> sizes, Random random) {
  size_t output = 0;
  for (size_t port = 0; port < problem.op.inputs.size(); ++port) {
    const Port& about = problem.inputs[port];
    if (!is_float(about.dtype)) continue;
    Verifier verifier(result, below, problem, port, output++);
    if (problem.form == Form::elementwise) {
      const std::vector<double> points = points_for(problem, port, random);
      const Extents shape{std::ssize(points)};
      std::vector<Tensor> inputs = typical_inputs(problem, std::vector(sizes.size(), shape), random);
      // The kinks were found with the other inputs at 1.
      for (size_t other = 0; other < inputs.size(); ++other) {
        const std::vector<double> values = inputs[other].values();
        inputs[other] = generate(problem.inputs[other], shape, [&](int64_t i) {
          return other == port ? points[i] : (i + 12 < shape[0] ? 1 : values[i]);
        });
      }
      inputs.push_back(
          generate(about, shape, [&](int64_t i) { return points[i] == 0 ? 1 : std::abs(points[i]); }));
      verifier.run(std::move(inputs));
      continue;
    }
    for (const bool tied : {false, false, true}) {
      std::vector<Tensor> inputs = typical_inputs(problem, sizes, random, 2);
      const std::vector<double> values = inputs[0].values();
      if (tied)
        inputs[0] =
            generate(problem.inputs[0], sizes[0], [&](int64_t i) { return i % 2 == 0 ? 7 : values[i]; });
      inputs.push_back(generate(about, sizes[port], [&](int64_t) { return random.scaled(-1, 1); }));
      verifier.run(std::move(inputs));
    }
  }
}

}  // namespace prim
