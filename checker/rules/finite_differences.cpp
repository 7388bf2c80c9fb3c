// The gradient verifier.
#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <numeric>

#include "prim/checker/cases/values.h"
#include "prim/checker/rules/rules.h"
#include "prim/ir/text.h"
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

bool agree(Wide claimed, Wide left, Wide right) {
  const Wide size = std::abs(claimed);
  return size > negligible && std::abs(left - claimed) + std::abs(right - claimed) < agreement * size;
}

// The inputs whose gradients the problem gives, in the order of its outputs.
std::vector<size_t> differentiated_ports(const Problem& problem) {
  std::vector<size_t> ports;
  for (size_t port = 0; port < problem.op.inputs.size(); ++port) {
    if (is_float(problem.inputs[port].dtype) && problem.op.inputs[port].differentiable) ports.push_back(port);
  }
  return ports;
}

bool holds_constant(const Node& node) {
  return is(*node.op, Primitive::stop_gradient) && !node.attributes.get<bool>("cancels");
}

// The problem as a function of its inputs. If a general op's own rule takes something as a constant, such as
// an embedding's padding row, that keeps the value which it has at `point`.
std::function<Values(const Values&)> holding_constants(const Problem& problem, const Values& point) {
  const bool holds =
      problem.op.form == Form::general && std::ranges::any_of(problem.forward_graph()->nodes, holds_constant);
  auto at = [holds, graph = problem.graph(Quantity::value),
             held = std::make_shared<std::map<const Node*, Values>>()](const Values& inputs) {
    Builder& builder = inputs[0].builder();
    return replay(builder, *graph, inputs, [&](const Node& node, const Values& operands) {
      const Values results = builder.emit(*node.op, operands, node.attributes);
      return holds && holds_constant(node) ? held->try_emplace(&node, results).first->second : results;
    });
  };
  if (holds) at(point);
  return at;
}

// The slope of sum(outputs below * cotangents) along a direction: as the VJP gives it, and by differences on
// the left and on the right. Neither difference uses the point itself, where the order below may have a kink.
class Gauge {
 public:
  struct Slopes {
    std::vector<Wide> claimed;
    std::vector<Wide> left;
    std::vector<Wide> right;
  };

  // The direction has a part for each of these outputs of the problem.
  Gauge(const Problem& below, const Problem& problem, const std::vector<size_t>& outputs) {
    Builder builder(problem.catalogue);
    const Values inputs = builder.inputs_like(problem.definition());
    const std::vector<size_t> ports = differentiated_ports(problem);
    Values direction;
    for (const size_t output : outputs)
      direction.push_back(builder.input("direction", inputs[ports[output]].type()));
    // The shortest step is no double, but this root of it is.
    const Value step = square(square(square(square(builder.input("root of the step", {DType::f64, {}})))));
    const auto add_up = [&](Value total, Value terms) {
      if (problem.form != Form::elementwise)
        terms = sum(reshape(convert(terms, DType::f64), {terms.shape().count()}), {0});
      return total.exists() ? total + terms : terms;
    };
    const Values unmoved(inputs.begin(), inputs.begin() + std::ssize(below.inputs));
    const auto below_at = holding_constants(below, unmoved);
    const auto moved_by = [&](double steps) {
      Values moved = unmoved;
      for (size_t i = 0; i < outputs.size(); ++i) {
        Value& x = moved[ports[outputs[i]]];
        x = convert(x + direction[i] * (step * steps), x.dtype());
      }
      Value total;
      size_t cotangent = moved.size();
      for (const Value y : below_at(moved)) {
        if (is_float(y.dtype())) total = add_up(total, y * inputs[cotangent++]);
      }
      return total;
    };
    const Values gradients = replay(builder, problem.definition(), inputs);
    Value claimed;
    for (size_t i = 0; i < outputs.size(); ++i)
      claimed = add_up(claimed, gradients[outputs[i]] * direction[i]);
    const Values slopes{claimed, (moved_by(-1) - moved_by(-2)) / step, (moved_by(2) - moved_by(1)) / step};
    graph_ = lowered(problem.catalogue, std::move(builder).finish(slopes));
  }

  // `inputs` end in the direction.
  Slopes operator()(std::vector<Tensor> inputs, const Precision& precision) const {
    inputs.push_back(Tensor::of(DType::f64, {}, std::array{std::ldexp(1.0, -precision.step / 16)}));
    Reference reference(graph_, precision.bits);
    reference.run(inputs);
    return {reference.output(0), reference.output(1), reference.output(2)};
  }

 private:
  std::shared_ptr<const Graph> graph_;
};

// At a kink, any slope between the two sides' is right.
std::optional<Sample> discrepancy(Wide claimed, Wide left, Wide right, double direction) {
  const auto [low, high] = std::minmax(left, right);
  const Wide allowed = agreement * std::max(std::abs(low), std::abs(high)) + negligible;
  if (claimed >= low - allowed && claimed <= high + allowed) return std::nullopt;
  const Wide nearest = std::isnan(claimed) ? low : std::clamp(claimed, low, high);
  return Sample{{},
                "",
                {},
                static_cast<double>(claimed / direction),
                static_cast<double>(nearest / direction),
                static_cast<double>(allowed / direction)};
}

// Near a pole the sides are beyond any float.
bool is_beyond_floats(Wide left, Wide right) {
  return std::max(std::abs(left), std::abs(right)) > std::numeric_limits<double>::max();
}

void record(Result& result, Sample sample, std::string detail) {
  if (result.findings.empty()) {
    result.findings.push_back({.symptom = Symptom::wrong_vjp,
                               .probe = "finite_differences",
                               .sample = std::move(sample),
                               .detail = std::move(detail)});
  }
  ++result.findings[0].count;
}

std::vector<double> points_for(const Problem& problem, size_t port, Random& random) {
  std::vector<double> points = kinks_of(problem, port);
  std::erase_if(points, [](double x) { return std::abs(x) >= tail_limit; });
  points.insert(points.end(), {0, 1, -1, 1e-10, -1e-10, 30, -30, 200, -200, 1e20, -1e20});
  for (int i = 0; i < 12; ++i)
    points.push_back(ordinary_value(problem.inputs[port].domain, random, i < 8 ? 1 : 5));
  return points;
}

// The problem's inputs with a point in each element, and then the direction.
std::vector<Tensor> elementwise_inputs(const Problem& problem, size_t port, Random& random) {
  const std::vector<double> points = points_for(problem, port, random);
  const Extents shape{std::ssize(points)};
  std::vector<Tensor> inputs = typical_inputs(problem, std::vector(problem.op.inputs.size(), shape), random);
  // The kinks were found with the other inputs at 1.
  for (size_t other = 0; other < inputs.size(); ++other) {
    const std::vector<double> values = inputs[other].values();
    inputs[other] = generate(problem.inputs[other], shape, [&](int64_t i) {
      return other == port ? points[i] : (i + 12 < shape[0] ? 1 : values[i]);
    });
  }
  inputs.push_back(generate(problem.inputs[port], shape,
                            [&](int64_t i) { return points[i] == 0 ? 1 : std::abs(points[i]); }));
  return inputs;
}

void verify_elements(Result& result, const Problem& below, const Problem& problem, size_t output,
                     Random& random) {
  const Gauge gauge(below, problem, {output});
  std::vector<Tensor> inputs = elementwise_inputs(problem, differentiated_ports(problem)[output], random);
  for (const Precision& precision : precisions) {
    const auto [claimed, left, right] = gauge(inputs, precision);
    const bool last = &precision == &precisions.back();
    std::vector<int64_t> open;
    for (int64_t i = 0; i < std::ssize(claimed); ++i) {
      const bool agreed = agree(claimed[i], left[i], right[i]);
      if (!std::isfinite(left[i]) || !std::isfinite(right[i]) ||
          (last && !agreed && is_beyond_floats(left[i], right[i]))) {
        ++result.inputs_unjudged;
      } else if (!agreed && !last) {
        open.push_back(i);
      } else {
        ++result.inputs_checked;
        auto sample =
            agreed ? std::nullopt : discrepancy(claimed[i], left[i], right[i], inputs.back().values()[i]);
        if (!sample) continue;
        sample->output = problem.outputs[output].name;
        for (size_t port = 0; port < problem.inputs.size(); ++port)
          sample->inputs.emplace_back(problem.inputs[port].name, inputs[port].values()[i]);
        record(result, std::move(*sample), "");
      }
    }
    if (open.empty()) return;
    for (Tensor& input : inputs) {
      const std::vector<double> values = input.values();
      input = generate({"", DType::f64}, {std::ssize(open)}, [&](int64_t i) { return values[open[i]]; });
    }
  }
}

// For an op that mixes elements: all its inputs move at once, along one direction.
//
// A sum of many slopes that are each at a kink need not lie between its two sides, so a kink proves nothing
// here. Ties are tried along a direction that keeps them tied, where there is none.
class DirectionalVerifier {
 public:
  DirectionalVerifier(Result& result, const Problem& below, const Problem& problem, Random& random)
      : result_(result),
        problem_(problem),
        random_(random),
        ports_(differentiated_ports(problem)),
        gauge_(below, problem, all_outputs(problem)) {}

  void run(const Example& example) {
    std::vector<Tensor> inputs = inputs_of(problem_, example, random_, 2);
    const auto freely = [&](double) { return random_.scaled(-1, 1); };
    verify(inputs, freely);
    for (const size_t port : ports_) {
      if (!is_fixed(example, port)) inputs[port] = with_ties(problem_.inputs[port], inputs[port]);
    }
    verify(inputs, [&](double x) { return random_.fork(std::bit_cast<uint64_t>(x)).scaled(-1, 1); });
    verify(inputs, freely);
  }

 private:
  struct Outcome {
    bool judged = true;
    std::optional<Sample> fault;
  };

  static std::vector<size_t> all_outputs(const Problem& problem) {
    std::vector<size_t> outputs(problem.outputs.size());
    std::iota(outputs.begin(), outputs.end(), 0);
    return outputs;
  }

  // Far beyond what rounding or the step's length explains, at any of the precisions.
  static bool differ(Wide a, Wide b) {
    return std::abs(a - b) > 0x1p-20L * std::max({std::abs(a), std::abs(b), 0x1p-12L});
  }

  // For the largest and for the least, at numbers where no op has a kink of its own.
  Tensor with_ties(const Port& port, const Tensor& input) {
    const auto [low, high] = port.domain;
    const double width = std::min(high - low, 16.0);
    const double from = std::isfinite(low) ? low : (std::isfinite(high) ? high - width : -width / 2);
    const std::vector<double> values = input.values();
    return generate(port, input.sizes, [&](int64_t i) {
      return std::array{from + 0.047 * width, from + 0.957 * width, values[i]}[random_.below(3)];
    });
  }

  void verify(std::vector<Tensor> inputs, const std::function<double(double)>& direction_at) {
    const size_t first = inputs.size();
    for (const size_t port : ports_) {
      const std::vector<double> values = inputs[port].values();
      inputs.push_back(generate(problem_.inputs[port], inputs[port].sizes,
                                [&](int64_t i) { return direction_at(values[i]); }));
    }
    Outcome outcome = judge(inputs);
    ++(outcome.judged ? result_.inputs_checked : result_.inputs_unjudged);
    if (!outcome.fault) return;
    size_t blamed = 0;
    for (size_t output = ports_.size(); output-- > 0;) {
      std::vector<Tensor> alone = inputs;
      for (size_t other = 0; other < ports_.size(); ++other) {
        if (other != output)
          alone[first + other] =
              generate({"", DType::f64}, inputs[first + other].sizes, [](int64_t) { return 0; });
      }
      if (Outcome own = judge(alone); own.fault) std::tie(outcome, blamed) = std::pair(own, output);
    }
    outcome.fault->output = problem_.outputs[blamed].name;
    std::string detail = "along a random direction of " + problem_.inputs[ports_[blamed]].name;
    if (problem_.form == Form::general)
      detail += fmt::format(", at shape {} {}", to_string(inputs[0].sizes), to_string(problem_.attributes));
    record(result_, std::move(*outcome.fault), std::string(trim(detail)));
  }

  Outcome judge(const std::vector<Tensor>& inputs) {
    for (size_t level = 0;; ++level) {
      const auto [claimed, left, right] = gauge_(inputs, precisions[level]);
      if (agree(claimed[0], left[0], right[0])) return {};
      if (!std::isfinite(left[0] + right[0]) || is_beyond_floats(left[0], right[0]) ||
          differ(left[0], right[0]))
        return {.judged = false};
      if (level + 1 < precisions.size()) continue;
      std::optional<Sample> fault = discrepancy(claimed[0], left[0], right[0], 1);
      return fault && jumps_nearby(inputs) ? Outcome{.judged = false} : Outcome{.fault = std::move(fault)};
    }
  }

  // A kink's two sides may be alike, as a median's are. The slopes all round it are not.
  bool jumps_nearby(const std::vector<Tensor>& inputs) {
    constexpr int neighbours = 16;
    std::optional<Wide> seen;
    for (int i = 0; i < neighbours; ++i) {
      std::vector<Tensor> moved = inputs;
      for (const size_t port : ports_) {
        const std::vector<double> values = inputs[port].values();
        moved[port] = generate({"", DType::f64}, inputs[port].sizes,
                               [&](int64_t at) { return values[at] + 0x1p-40 * random_.normal(); });
      }
      const Wide slope = gauge_(moved, precisions[0]).claimed[0];
      if (seen && differ(*seen, slope)) return true;
      seen = slope;
    }
    return false;
  }

  Result& result_;
  const Problem& problem_;
  Random& random_;
  std::vector<size_t> ports_;
  Gauge gauge_;
};

}  // namespace

void check_gradient(Result& result, const Problem& below, const Problem& problem, const Example& example,
                    Random random) {
  if (problem.form != Form::elementwise)
    return DirectionalVerifier(result, below, problem, random).run(example);
  for (size_t output = 0; output < problem.outputs.size(); ++output)
    verify_elements(result, below, problem, output, random);
}

}  // namespace prim
