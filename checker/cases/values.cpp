#include "prim/checker/cases/values.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "prim/checker/bounds/radius.h"

namespace prim {
namespace {

// A higher derivative by several inputs is a sum of terms, one for each choice of cotangents. Where two of
// them cancel, the sum's conditioning no longer bounds the error of either, so each element is given one
// term.
void keep_one_cotangent_per_level(const Problem& problem, std::vector<Tensor>& inputs, Random& random) {
  for (int level = 2; level <= problem.order; ++level) {
    const auto first = std::ranges::find(problem.inputs, level, &Port::level) - problem.inputs.begin();
    const auto count = std::ranges::count(problem.inputs, level, &Port::level);
    for (int64_t i = 0; count > 1 && i < inputs[first].count(); ++i) {
      const int64_t kept = first + random.below(count);
      for (int64_t port = first; port < first + count; ++port) {
        if (port != kept) store_element(inputs[port].dtype, inputs[port].address(i), 0);
      }
    }
  }
}

}  // namespace

Case Job::made(const Extents& at, int64_t piece) const {
  Random random = Random(seed).fork(piece);
  Case result = make(at, random, piece);
  admit(*problem, result.inputs, random);
  return result;
}

double ordinary_value(const Domain& domain, Random& random, double spread) {
  const double x = random.normal() * spread;
  if (std::isfinite(domain.low) && std::isfinite(domain.high)) {
    return x > domain.low && x < domain.high ? x : std::lerp(domain.low, domain.high, random.uniform());
  }
  if (x > domain.low && x < domain.high) return x;
  return std::isfinite(domain.low) ? domain.low + std::abs(x) : domain.high - std::abs(x);
}

double typical_value(const Port& port, Random& random, double spread) {
  if (!is_float(port.dtype)) {
    const auto [low, high] = std::isfinite(port.domain.high) ? port.domain : Domain{0, 2};
    return low + static_cast<double>(random.below(std::max<int64_t>(std::llround(high - low), 1)));
  }
  return port.level > 0 ? random.scaled(0, 1) : ordinary_value(port.domain, random, spread);
}

Tensor generate(const Port& port, const Extents& sizes, const std::function<double(int64_t)>& value_at) {
  Tensor tensor = Tensor::empty(port.dtype, sizes);
  const int64_t count = tensor.count();
  for (int64_t i = 0; i < count; ++i) store_element(port.dtype, tensor.address(i), value_at(i));
  return tensor;
}

std::vector<Tensor> typical_inputs(const Problem& problem, std::span<const Extents> sizes, Random& random,
                                   double spread) {
  std::vector<Tensor> inputs;
  for (const Extents& shape : problem.input_sizes(sizes)) {
    const Port& port = problem.inputs[inputs.size()];
    inputs.push_back(generate(port, shape, [&](int64_t) { return typical_value(port, random, spread); }));
  }
  if (problem.form == Form::elementwise) keep_one_cotangent_per_level(problem, inputs, random);
  return inputs;
}

bool is_fixed(const Example& example, size_t input) {
  return input < example.values.size() && example.values[input].data != nullptr;
}

std::vector<Tensor> inputs_of(const Problem& problem, const Example& example, Random& random, double spread) {
  std::vector<Tensor> inputs = typical_inputs(problem, example.shapes, random, spread);
  for (size_t port = 0; port < example.shapes.size(); ++port) {
    if (!is_fixed(example, port)) continue;
    const std::vector<double> values = example.values[port].values();
    inputs[port] = generate(problem.inputs[port], example.shapes[port],
                            [&](int64_t i) { return values[i % values.size()]; });
  }
  return inputs;
}

std::vector<double> special_values(DType dtype) {
  const FloatFormat& format = format_of(dtype);
  std::vector<double> values;
  for (const double magnitude :
       {0.0, HUGE_VAL, std::nan(""), 1.0, format.smallest_subnormal,
        format.smallest_normal - format.smallest_subnormal, format.smallest_normal, format.largest}) {
    values.insert(values.end(), {magnitude, -magnitude});
  }
  return values;
}

std::vector<double> kinks_of(const Problem& problem, size_t input) {
  constexpr size_t most_kinks = 64;
  Reference decisions(
      lowered(problem.catalogue, decisions_graph(problem.catalogue, *problem.graph(Quantity::value))),
      double_bits);
  const auto evaluate = [&](const std::vector<double>& points) {
    const Extents sizes{std::ssize(points)};
    std::vector<Tensor> inputs(problem.inputs.size(),
                               Tensor::of(DType::f64, sizes, std::vector(points.size(), 1.0)));
    inputs[input] = Tensor::of(DType::f64, sizes, points);
    decisions.run(inputs);
  };
  std::vector<double> grid{0};
  for (int step = -160; step <= 160; ++step)
    grid.insert(grid.end(), {std::exp2(step / 4.0), -std::exp2(step / 4.0)});
  std::ranges::sort(grid);
  evaluate(grid);

  // Bisect every change of sign at once.
  struct Bracket {
    size_t decision;
    bool starts_below;
    double from;
    double to;
  };
  std::vector<Bracket> brackets;
  for (size_t decision = 0; decision < decisions.output_count(); ++decision) {
    const double* difference = decisions.output_in_place(decision);
    for (size_t i = 0; i + 1 < grid.size(); ++i) {
      for (const auto& [from, to] : {std::pair(i, i + 1), std::pair(i + 1, i)}) {
        // From a side that is not 0, towards one that is 0 or of the other sign.
        if (std::abs(difference[from]) > 0 && difference[from] * difference[to] <= 0) {
          brackets.push_back({decision, difference[from] < 0, grid[from], grid[to]});
        }
      }
    }
  }
  std::vector<double> middles(brackets.size());
  for (int step = 0; step < double_bits; ++step) {
    std::ranges::transform(brackets, middles.begin(),
                           [](const Bracket& b) { return b.to == 0 ? 0 : (b.from + b.to) / 2; });
    evaluate(middles);
    for (size_t i = 0; i < brackets.size(); ++i) {
      const double difference = decisions.output_in_place(brackets[i].decision)[i];
      ((brackets[i].starts_below ? difference < 0 : difference > 0) ? brackets[i].from : brackets[i].to) =
          middles[i];
    }
  }
  std::set<double> kinks;
  for (const Bracket& bracket : brackets) {
    if (kinks.size() < most_kinks) kinks.insert(round_to(problem.dtype, bracket.to));
  }
  return {kinks.begin(), kinks.end()};
}

void admit(const Problem& problem, std::vector<Tensor>& inputs, Random& random) {
  for (size_t port = 0; port < inputs.size(); ++port) {
    const Port& about = problem.inputs[port];
    if (!is_float(about.dtype) || (!about.assumed.range && !about.assumed.finite)) continue;
    const double largest = about.assumed.finite ? format_of(about.dtype).largest : HUGE_VAL;
    const Domain range = about.assumed.range.value_or(Domain{});
    const double low = std::max(range.low, -largest);
    const double high = std::min(range.high, largest);
    // One stand-in for each value would do, but the same one throughout keeps a uniform operand uniform.
    double stand_in = round_to(about.dtype, ordinary_value(range, random));
    if (stand_in < low || stand_in > high)
      stand_in = neighbour(about.dtype, stand_in, stand_in < low ? 1 : -1);
    if (stand_in < low || stand_in > high) {
      fail("no {} number lies in the range assumed for {}", name_of(about.dtype), about.name);
    }
    const std::vector<double> values = inputs[port].values();
    const bool uniform = std::ranges::adjacent_find(values, std::not_equal_to()) == values.end();
    inputs[port] = generate(about, inputs[port].sizes, [&](int64_t i) {
      if (values[i] >= low && values[i] <= high) return values[i];
      const double other = round_to(about.dtype, ordinary_value(range, random));
      return !uniform && other >= low && other <= high ? other : stand_in;
    });
  }
}

std::vector<Trial> plain_trials(const Problem& problem, std::span<const Extents> shapes, int64_t length,
                                int64_t least) {
  if (shapes.empty()) return {{.shape = {problem.assumptions.rounded_up(least)}, .plain = true}};
  std::vector<Trial> trials;
  const int64_t each = element_count(shapes[0]);
  for (int64_t phase = 0; phase < length && each > 0; phase += each) {
    trials.push_back({.shape = shapes[0], .phase = phase, .plain = true});
  }
  return trials;
}

std::vector<Trial> layout_trials(const Problem& problem, const Extents& shape) {
  const size_t operands = problem.inputs.size() + problem.outputs.size();
  std::vector<Trial> trials{{shape}};
  for (const Strides strides : {Strides::stepped, Strides::padded, Strides::transposed}) {
    for (size_t operand = 0; operand < operands; ++operand) {
      trials.push_back({.shape = shape, .strides = std::vector(operands, Strides::contiguous)});
      trials.back().strides[operand] = strides;
    }
    trials.push_back({shape, Position::at_end, std::vector(operands, strides)});
  }
  for (size_t operand = 0; operand < operands; ++operand)
    trials.push_back({.shape = shape, .position = Position::shifted, .shifted_alone = operand});
  return trials;
}

std::vector<Trial> alias_trials(const Problem& problem, const Extents& shape) {
  std::vector<Trial> trials{{shape}};
  if (!problem.op.runs_in_place() || problem.order > 1) return trials;
  // The result over the first input; a gradient over the cotangent.
  const size_t input = problem.order == 0 ? 0 : problem.inputs.size() - 1;
  trials.push_back({.shape = shape, .in_place_of = input, .repeats = true});
  return trials;
}

std::vector<Trial> repeat_trials(const Extents& shape, int count) {
  std::vector<Trial> trials{{shape}};
  for (int i = 1; i < count; ++i)
    trials.push_back({.shape = shape, .repeats = true, .finite_junk = i % 2 == 1});
  return trials;
}

std::vector<Trial> position_trials(const Extents& shape) {
  if (element_count(shape) == 0) return {{shape}, {.shape = shape, .finite_junk = true}};
  return {{shape}, {shape, Position::shifted}, {shape, Position::at_end}, {shape, Position::at_start}};
}

}  // namespace prim
