#include "prim/checker/trace/draws.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "prim/checker/cases/values.h"

namespace prim {
namespace {

// An infinity, or the lowest number of the dtype standing in for one.
bool is_mask_value(DType dtype, double x) { return !(std::abs(x) < format_of(dtype).largest / 2); }

// As a mask or a label held in floats is: 0 and one other value, or -1 and 1.
bool is_two_valued(const std::vector<double>& values) {
  std::set<double> distinct;
  for (size_t i = 0; i < values.size() && distinct.size() <= 2; ++i) distinct.insert(values[i]);
  return values.size() > 2 && distinct.size() == 2 &&
         (distinct.contains(0) || distinct == std::set{-1.0, 1.0});
}

// Fills in the habit's scale, and gives the domains to try for it, the widest first.
std::vector<Domain> study_floats(Habit& habit, const Tensor& example, bool is_side_input) {
  std::vector<double> values = example.values();
  habit.kept = is_two_valued(values);
  std::erase_if(values, [&](double x) { return is_mask_value(example.dtype, x); });
  habit.kept = habit.kept || values.empty();
  if (habit.kept) return {};
  Wide squares = 0;
  for (const double x : values) squares += Wide{x} * x;
  if (squares > 0) habit.scale = static_cast<double>(std::sqrt(squares / std::ssize(values)));

  const auto [low, high] = std::ranges::minmax(values);
  // A framework may refuse a target outside 0 to 1 although the formula would take it.
  if (is_side_input && low >= 0 && high <= 1 && low < high) return {{low, high}};
  std::vector<Domain> domains;
  // One draw of a scalar would try only one of its signs.
  if (values.size() > 1 || low == 0) domains.push_back({});
  if (low >= 0 || high <= 0) domains.push_back(low >= 0 ? Domain{.low = 0} : Domain{.high = 0});
  if (low < high) domains.push_back({low, high});
  return domains;
}

// An index that is out of range in the example is a mark, such as a label to ignore, and stays. One that
// scatters is only shifted, which keeps distinct indices distinct.
Tensor redrawn_index(const Tensor& example, const IndexUse& use, Random& random) {
  const std::vector<double> values = example.values();
  const int64_t shift = random.below(std::max<int64_t>(use.limit, 1));
  return generate({.dtype = example.dtype}, example.sizes, [&](int64_t i) {
    const auto index = static_cast<int64_t>(values[i]);
    if (index < 0 || index >= use.limit) return values[i];
    if (use.scatters) return static_cast<double>((index + shift) % use.limit);
    return static_cast<double>(i < 2 ? (1 - i) * (use.limit - 1) : random.below(use.limit));
  });
}

}  // namespace

std::vector<Tensor> example_inputs(const Problem& problem) {
  std::vector<Tensor> inputs;
  for (const Tensor& whole : problem.op.examples[0].values)
    inputs.push_back(excerpt_of(whole, *problem.excerpt, inputs.size()));
  return inputs;
}

int64_t spoilt_results(const Problem& problem, std::span<const Tensor> inputs, bool count_infinities) {
  Reference reference(problem.forward_graph(), double_bits);
  reference.run(inputs);
  int64_t count = 0;
  for (size_t output = 0; output < reference.output_count(); ++output) {
    count += std::ranges::count_if(reference.rounded_output(output), [&](double y) {
      return std::isnan(y) || (count_infinities && std::isinf(y));
    });
  }
  return count;
}

std::vector<Habit> habits_of(const Problem& problem, const std::vector<Tensor>& examples, Random& random) {
  const auto lines = reduced_lines(*problem.forward_graph());
  const auto indices = index_uses(*problem.forward_graph());
  const std::vector<Domain> declared = declared_domains(problem.excerpt->graph);
  const int64_t spoilt = spoilt_results(problem, examples, true);
  std::vector<Habit> habits;
  for (const Tensor& example : examples) {
    const size_t port = habits.size();
    Habit& habit = habits.emplace_back(Habit{.index = indices[port], .line = lines[port]});
    const auto is_tolerated = [&] {
      Habit wider = habit;
      if (is_float(example.dtype)) wider.scale *= 4;
      std::vector<Tensor> inputs = examples;
      inputs[port] = redrawn(example, wider, random);
      return spoilt_results(problem, inputs, true) <= spoilt;
    };
    if (example.dtype == DType::boolean) {
      const std::vector<double> values = example.values();
      const auto count = static_cast<double>(std::max<size_t>(values.size(), 1));
      habit.scale = std::clamp(static_cast<double>(std::ranges::count(values, 1)) / count, 0.1, 0.9);
      habit.kept = !is_tolerated();
    } else if (is_float(example.dtype)) {
      const bool is_side_input = port > 0 && !problem.op.inputs[port].differentiable;
      habit.kept =
          std::ranges::none_of(study_floats(habit, example, is_side_input), [&](const Domain& domain) {
            habit.domain = {std::max(domain.low, declared[port].low),
                            std::min(domain.high, declared[port].high)};
            return habit.domain.low < habit.domain.high && is_tolerated();
          });
    } else {
      habit.kept = !habit.index || !is_tolerated();
    }
  }
  return habits;
}

Tensor redrawn(const Tensor& example, const Habit& habit, Random& random) {
  if (habit.kept) return example;
  if (habit.index) return redrawn_index(example, *habit.index, random);
  return generate({.dtype = example.dtype}, example.sizes, [&](int64_t i) -> double {
    if (example.dtype == DType::boolean) return random.uniform() < habit.scale ? 1 : 0;
    const double x = load_element(example.dtype, example.address(i));
    return is_mask_value(example.dtype, x) ? x : ordinary_value(habit.domain, random, habit.scale);
  });
}

Tensor hardened(const Tensor& example, const Habit& habit, const RowKind& kind, int64_t first_variety,
                Random& random) {
  std::vector<double> values(example.count());
  for (double& x : values) x = random.normal();
  shape_rows(values, habit.line->stride, habit.line->length, kind, first_variety, random);
  for (double& x : values) {
    if (x < habit.domain.low || x > habit.domain.high) x = -x;
  }
  return Tensor::of(example.dtype, example.sizes, values);
}

void add_cotangents(const Problem& problem, std::vector<Tensor>& inputs, Random& random, bool ones) {
  // Past this share the radius, which covers both outcomes, judges more than the zeros would leave.
  constexpr double most_zeroed = 0.75;
  std::vector<Extents> own;
  for (const Tensor& input : inputs) own.push_back(input.sizes);
  const std::vector<Extents> sizes = problem.input_sizes(own);
  while (inputs.size() < sizes.size()) {
    const Port& port = problem.inputs[inputs.size()];
    inputs.push_back(generate(port, sizes[inputs.size()],
                              [&](int64_t) { return ones ? 1 : typical_value(port, random); }));
  }
  if (problem.order == 0 || ones) return;
  Reference undecided(problem.graph(Quantity::undecided), double_bits);
  undecided.run(std::span(inputs).first(own.size()));
  for (size_t result = 0; 2 * result < undecided.output_count(); ++result) {
    const Tensor& cotangent = inputs[own.size() + result];
    const int64_t count = cotangent.count();
    const double* any = undecided.output_in_place(2 * result);
    const auto left = static_cast<double>(std::count(any, any + count, 0));
    const double* zeroed = left >= (1 - most_zeroed) * static_cast<double>(count)
                               ? any
                               : undecided.output_in_place(2 * result + 1);
    for (int64_t i = 0; i < count; ++i) {
      if (zeroed[i] != 0) store_element(cotangent.dtype, cotangent.address(i), 0);
    }
  }
}

}  // namespace prim
