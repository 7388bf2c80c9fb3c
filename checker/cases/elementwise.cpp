// The cases of an elementwise op: a few values, tried in many places.
#include <algorithm>
#include <cmath>
#include <set>

#include "prim/checker/cases/values.h"
#include "prim/primitives/primitive.h"

namespace prim {
namespace {

using Maker = std::function<Case(const Problem&, Random&)>;

// A prime, so that repeating a case this long takes each of its elements through every lane, and no wrong
// offset that a kernel is likely to compute lands on the right value.
int64_t period(const Problem& problem) { return problem.dtype == DType::f64 ? 31 : 251; }

Case typical_case(const Problem& problem, Random& random, int64_t length, double spread = 2) {
  return {typical_inputs(problem, std::vector(problem.op.inputs.size(), Extents{length}), random, spread)};
}

Case typical_case(const Problem& problem, Random& random) {
  return typical_case(problem, random, period(problem));
}

void fill(const Problem& problem, Case& made, size_t port, const std::function<double(int64_t)>& value_at) {
  made.inputs[port] = generate(problem.inputs[port], made.inputs[port].sizes, value_at);
}

void use_unit_cotangents(const Problem& problem, Case& made) {
  for (size_t port = problem.op.inputs.size(); port < made.inputs.size(); ++port) {
    fill(problem, made, port, [](int64_t) { return 1; });
  }
}

// Numbers that a person would type, so that a finding can show one.
Case round_numbers(const Problem& problem, Random& random) {
  std::vector<double> numbers;
  const int step = problem.dtype == DType::f64 ? 9 : 1;
  for (int n = 1; n <= 110; n += n < 4 ? 1 : step) numbers.push_back(n);
  for (int n = -12; n <= 12; n += step) numbers.push_back(std::pow(10.0, n));
  numbers.insert(numbers.end(), {0.25, 0.5, 1.5, 2.5, 200, 500});
  Case made = typical_case(problem, random, 2 * std::ssize(numbers));
  const size_t first = problem.op.inputs[0].boolean ? 1 : 0;
  fill(problem, made, first, [&](int64_t i) { return (i % 2 == 0 ? 1 : -1) * numbers[i / 2]; });
  use_unit_cotangents(problem, made);
  return made;
}

Case wide_cotangents(const Problem& problem, Random& random) {
  Case made = typical_case(problem, random);
  const double reach = problem.dtype == DType::f16 ? 6 : 24;
  fill(problem, made, made.inputs.size() - 1, [&](int64_t i) {
    if (i % 16 == 7) return problem.order == 1 ? std::nan("") : 0.0;
    return i % 16 == 3 ? 0 : random.scaled(-reach, reach);
  });
  return made;
}

// Each kink and its neighbours, and the ends of an assumed range.
Case at_kinks(const Problem& problem, Random& random, size_t port) {
  std::vector<double> places = kinks_of(problem, port);
  if (const auto& range = problem.inputs[port].assumed.range)
    places.insert(places.end(), {range->low, range->high});
  std::vector<double> points{1};
  for (const double place : places) {
    for (const int step : {0, -1, 1, -2, 2}) {
      const double point = neighbour(problem.dtype, round_to(problem.dtype, place), step);
      if (problem.order < 2 || problem.op.inputs.size() == 1 || place != 0 || step == 0)
        points.push_back(point);
    }
  }
  Case made = typical_case(problem, random, std::ssize(points) | 1);
  for (size_t other = 0; other < made.inputs.size(); ++other) {
    fill(problem, made, other, [&](int64_t i) { return other == port ? points[i % points.size()] : 1; });
  }
  made.at_kinks = true;
  return made;
}

std::vector<double> specials_for(const Problem& problem) {
  std::vector<double> values = special_values(problem.dtype);
  // As in the sweeps, these derivatives are not taken to the ends of the range.
  if (problem.order > 1 && problem.op.inputs.size() > 1) values.resize(8);
  return values;
}

// Each special value among ordinary ones, which the trials take through every lane and the tail.
Case scattered_specials(const Problem& problem, Random& random, size_t port) {
  const std::vector<double> specials = specials_for(problem);
  const int64_t spacing = problem.dtype == DType::f64 ? 2 : 17;
  Case made = typical_case(problem, random, spacing * std::ssize(specials) + 1);
  const std::vector<double> ordinary = made.inputs[port].values();
  fill(problem, made, port,
       [&](int64_t i) { return i % spacing == 1 ? specials[i / spacing] : ordinary[i]; });
  const int64_t length = made.inputs[0].count();
  made.trials = {{{length * 64}}};
  for (int64_t place = 1; place < length; place += spacing) {
    for (const int64_t size : {1, 2, 7, 95}) {
      made.trials.push_back({.shape = {size}, .phase = ((place - size + 1) % length + length) % length});
    }
  }
  return made;
}

// Whole vectors of one special value or, for several ports, every combination of them.
Case massed_specials(const Problem& problem, Random& random, const std::vector<size_t>& ports) {
  const std::vector<double> specials = specials_for(problem);
  const int64_t kinds = std::ssize(specials);
  int64_t run = ports.size() > 1 ? 1 : problem.dtype == DType::f64 ? kinds : 128;
  Case made = typical_case(problem, random, run * std::llround(std::pow(kinds, ports.size())));
  for (const size_t port : ports) {
    fill(problem, made, port, [&](int64_t i) { return specials[i / run % kinds]; });
    run *= kinds;
  }
  return made;
}

bool has_jumps(const Problem& problem) {
  return std::ranges::any_of(problem.graph(Quantity::value)->nodes, [](const Node& node) {
    return is(*node.op, Primitive::floor) || is(*node.op, Primitive::fmod);
  });
}

// Whole numbers and halves, odd and even, with their neighbours: up to where neither fits, and past the
// integer types. Any other input is a divisor of some of them.
Case at_jumps(const Problem& problem, Random& random, size_t port) {
  const int digits = format_of(problem.dtype).digits;
  std::vector<double> places{0.5, 1, 1.5, 2, 2.5, 3, 3.5, 6, 0x1p31, 0x1p32, 0x1p63};
  for (const int power : {digits - 2, digits - 1, digits}) {
    for (const double offset : {-1.5, -0.5, 0.0, 0.5, 1.0, 3.0}) places.push_back(std::exp2(power) + offset);
  }
  std::vector<double> points;
  for (const double place : places) {
    for (const int step : {0, -1, 1}) {
      const double point = neighbour(problem.dtype, round_to(problem.dtype, place), step);
      points.insert(points.end(), {point, -point});
    }
  }
  const std::vector<double> divisors{1, -1, 2, 0.1, -0.5, 3};
  const int64_t count = std::ssize(points);
  const size_t inputs = problem.op.inputs.size();
  Case made = typical_case(problem, random, inputs > 1 ? count * std::ssize(divisors) : count);
  for (size_t other = 0; other < inputs; ++other) {
    if (is_float(problem.inputs[other].dtype))
      fill(problem, made, other,
           [&](int64_t i) { return other == port ? points[i % count] : divisors[i / count]; });
  }
  return made;
}

class Cases {
 public:
  Cases(std::shared_ptr<const Problem> problem, const Effort& effort)
      : problem_(std::move(problem)), effort_(effort) {}

  std::vector<Job> all() && {
    add_values();
    // Where a run has many ops or attributes to get through, the calls are varied in full up to the first
    // gradient.
    if (problem_->order > 1 && !effort_.dense && !effort_.quick && effort_.shapes.empty()) {
      const Extents shape{3, 41};
      const size_t operands = problem_->inputs.size() + problem_->outputs.size();
      add_trials(Probe::sizes, {{Extents{}}, {{0}}, {{1}, Position::at_end}, {{67}, Position::shifted}});
      add_trials(Probe::layouts,
                 {{shape}, {shape, Position::at_end, std::vector(operands, Strides::stepped)}});
      return std::move(jobs_);
    }
    if (effort_.shapes.empty()) {
      add_sizes();
    } else {
      for (const Extents& shape : effort_.shapes) add_trials(Probe::shapes, position_trials(shape), true);
    }
    add_layouts();
    if (effort_.exhaustive && problem_->order <= 1 && effort_.shapes.empty()) {
      const int64_t ends = problem_->assumptions.rounded_up(1 << 16);
      add_trials(Probe::past_32_bits,
                 {{.shape = {2 * ends}, .gap = problem_->assumptions.rounded_up(int64_t{1} << 32)}}, true);
    }
    return std::move(jobs_);
  }

 private:
  // Starts the case with plain trials, and keeps all its trials to shapes that the subject takes.
  void add(Probe probe, Maker maker, bool alone = false) {
    const auto make = [maker = std::move(maker), problem = problem_, shapes = effort_.shapes](
                          const Extents&, Random& random, int64_t) {
      Case made = maker(*problem, random);
      if (!shapes.empty()) {
        std::erase_if(made.trials,
                      [&](const Trial& trial) { return std::ranges::count(shapes, trial.shape) == 0; });
      } else if (problem->assumptions.multiple > 1) {
        std::erase_if(made.trials, [](const Trial& trial) { return trial.shape.empty(); });
        for (Trial& trial : made.trials)
          trial.shape.back() = problem->assumptions.rounded_up(trial.shape.back());
      }
      const int64_t length = made.inputs[0].count();
      const std::vector<Trial> plain = plain_trials(*problem, shapes, length, (length / 1024 + 2) * 1024);
      made.trials.insert(made.trials.begin(), plain.begin(), plain.end());
      return made;
    };
    alone = alone || (!effort_.shapes.empty() && element_count(effort_.shapes[0]) > 1 << 20);
    jobs_.push_back({problem_, probe, {}, make, 0, alone});
  }

  void add_trials(Probe probe, std::vector<Trial> trials, bool alone = false) {
    add(
        probe,
        [trials = std::move(trials)](const Problem& problem, Random& random) {
          Case made = typical_case(problem, random);
          made.trials = trials;
          return made;
        },
        alone);
  }

  void add_values() {
    add(problem_->order > 0 ? Probe::unit_cotangent : Probe::ordinary, round_numbers);
    add(Probe::ordinary, [](const Problem& problem, Random& random) {
      const bool tests_bias = size_of(problem.dtype) == 2 && problem.order <= 1;
      Case made = typical_case(problem, random, tests_bias ? 8192 : period(problem));
      made.tests_bias = tests_bias;
      return made;
    });
    if (problem_->order > 0) add(Probe::cotangents, wide_cotangents);
    std::vector<size_t> floats;
    for (size_t port = 0; port < problem_->op.inputs.size(); ++port) {
      if (!is_float(problem_->inputs[port].dtype)) continue;
      floats.push_back(port);
      add(Probe::kinks,
          [port](const Problem& problem, Random& random) { return at_kinks(problem, random, port); });
      add(Probe::specials, [port](const Problem& problem, Random& random) {
        return scattered_specials(problem, random, port);
      });
    }
    // Every three special values are many, so a gradient gets them two at a time.
    if (floats.size() <= (problem_->order == 0 ? 3 : 2)) {
      add_massed(floats);
    } else {
      for (size_t i = 0; i < floats.size(); ++i) add_massed({floats[i], floats[(i + 1) % floats.size()]});
    }
    if (problem_->order == 0 && !floats.empty() && has_jumps(*problem_)) {
      add(Probe::kinks, [port = floats[0]](const Problem& problem, Random& random) {
        return at_jumps(problem, random, port);
      });
    }
  }

  void add_massed(const std::vector<size_t>& ports) {
    add(Probe::specials,
        [ports](const Problem& problem, Random& random) { return massed_specials(problem, random, ports); });
  }

  void add_sizes() {
    const bool gradient_of_gradient = problem_->order > 1;
    std::set<int64_t> sizes;
    for (int64_t size = 0; size <= (effort_.dense && !gradient_of_gradient ? 130 : 18); ++size)
      sizes.insert(size);
    for (int64_t power = 32; power <= (gradient_of_gradient ? 64 : 1 << 13); power *= 2) {
      sizes.insert({power - 1, power, power + 1, power * 3 / 2 + 5});
    }
    std::vector<Trial> small{{Extents{}}};
    for (const int64_t size : sizes) std::ranges::copy(position_trials({size}), std::back_inserter(small));
    add_trials(Probe::sizes, small);
    if (gradient_of_gradient) return;

    std::vector<Trial> large;
    const int64_t largest =
        effort_.dense ? (int64_t{1} << 24) / static_cast<int64_t>(size_of(problem_->dtype)) : 1 << 17;
    for (int64_t power = 1 << 14; power <= largest; power *= 2) {
      if (power <= 1 << 18)
        large.insert(large.end(), {{{power - 1}, Position::at_end}, {{power}, Position::at_start}});
      large.push_back({{power + 3}, Position::at_end});
    }
    // Past what a float counts exactly, and past 65,535 blocks of 256 threads.
    if (effort_.dense && problem_->order == 0 && problem_->dtype != DType::f64 &&
        problem_->op.inputs.size() == 1) {
      large.push_back({{(1 << 24) + 3}, Position::at_end});
    }
    add_trials(Probe::sizes, large, true);
  }

  void add_layouts() {
    const bool own_shapes = effort_.shapes.empty();
    const Extents shape = own_shapes ? Extents{3, 5, 41} : effort_.shapes[0];
    add_trials(Probe::layouts, layout_trials(*problem_, shape), !own_shapes);
    // A tail that does some elements again is wrong in place only, and only where the op changes them.
    std::vector<Trial> in_place = alias_trials(*problem_, shape);
    for (const int64_t size : {3, 9, 13, 17, 25, 33, 65, 129, 257, 1025, 4097}) {
      if (own_shapes && problem_->order <= 1)
        std::ranges::copy(alias_trials(*problem_, {size}), std::back_inserter(in_place));
    }
    add_trials(Probe::aliases, in_place, !own_shapes);
    for (size_t port = 0; port < problem_->inputs.size(); ++port) {
      add(
          Probe::layouts,
          [=](const Problem& problem, Random& random) {
            Case made = typical_case(problem, random);
            const double value = typical_value(problem.inputs[port], random);
            fill(problem, made, port, [&](int64_t) { return value; });
            made.trials = {
                {.shape = shape,
                 .strides = std::vector(made.inputs.size() + problem.outputs.size(), Strides::contiguous)}};
            made.trials[0].strides[port] = Strides::repeated;
            return made;
          },
          !own_shapes);
    }
    if (problem_->order > 1) return;
    if (!own_shapes) return add_trials(Probe::repeats, repeat_trials(shape, 4), true);
    add_trials(Probe::repeats, repeat_trials({1003}, effort_.dense ? 1000 : 4));
    add_trials(Probe::repeats, repeat_trials({(1 << 16) + 5}, effort_.dense ? 64 : 2), true);
    if (effort_.dense) add_trials(Probe::layouts, layout_trials(*problem_, {129, 517}), true);
  }

  std::shared_ptr<const Problem> problem_;
  const Effort& effort_;
  std::vector<Job> jobs_;
};

}  // namespace

std::vector<Job> elementwise_cases(const std::shared_ptr<const Problem>& problem, const Effort& effort) {
  return Cases(problem, effort).all();
}

}  // namespace prim
