#include "prim/checker/trace/cases.h"

#include <algorithm>
#include <cmath>

#include "prim/backends/reference/plan.h"
#include "prim/checker/cases/values.h"
#include "prim/checker/trace/draws.h"
#include "prim/checker/trace/graphs.h"
#include "prim/ir/text.h"

namespace prim {
namespace {

// Limits on Problem::cost. The bounds take some ten times as long as the values.
constexpr double most_for_whole_example = 4e6;
constexpr double most_for_whole_redraw = 1e8;
constexpr double most_for_hard_cases = 1e8;
// What it takes to draw an element, or to rule on one, on the same scale.
constexpr double cost_per_operand = 8;
constexpr double most_elements_repeated = 1 << 26;

// More than any kind of hard row has varieties, and a prime, so that no wrong row offset is likely to land on
// the right values.
constexpr int64_t enough_lines = 11;
// Each element of a weight's gradient costs a ruling, and the ordinary cases judge them all.
constexpr int64_t largest_gradient_in_hard_cases = 1 << 14;
constexpr int64_t longest_independent_sum = 1 << 14;

using Ports = std::vector<size_t>;

struct Recipe {
  enum Source : uint8_t {
    example,
    redraw,
    backdrop,  // one redraw that many cases share, with the example's masks
  } source = backdrop;
  std::optional<RowKind> kind;
  Ports targets;
  int64_t first_variety = 0;
  bool unit_cotangents = false;
  std::function<std::vector<Trial>(const Problem&, const Extents&)> trials =
      [](const Problem&, const Extents& shape) { return std::vector<Trial>{{shape}}; };
};

// In one call.
double operand_elements(const Problem& problem) {
  double count = 0;
  for (const auto* ports : {&problem.inputs, &problem.outputs}) {
    for (const Port& port : *ports) count += static_cast<double>(element_count(port.sizes));
  }
  return count;
}

int64_t reference_bytes(const Problem& problem) {
  constexpr int64_t per_mpfr_number = 48;
  constexpr int64_t kept_per_output = 8 * sizeof(Wide);
  constexpr int64_t kept_per_input = 4 * sizeof(double);
  const Graph& value = *problem.graph(Quantity::value);
  std::vector<Extents> sizes;
  for (const ValueId input : value.inputs) sizes.push_back(value.types[input].shape.evaluate({}));
  int64_t bytes =
      std::max<int64_t>(make_plan(*problem.graph(Quantity::statistical), sizes, 1).total * sizeof(double),
                        problem.dtype == DType::f64 ? make_plan(value, sizes, 1).total * per_mpfr_number : 0);
  for (const Extents& input : sizes) bytes += element_count(input) * kept_per_input;
  for (const Extents& output : problem.output_sizes(sizes)) bytes += element_count(output) * kept_per_output;
  return bytes;
}

Excerpt small_excerpt(const Catalogue& catalogue, const Graph& graph) {
  const int64_t all_rows = independent_rows(catalogue, graph);
  if (all_rows == 1) return whole_excerpt(graph);
  const Excerpt one = excerpt_of(catalogue, graph, 1, all_rows);
  const auto lines = reduced_lines(*lowered(catalogue, one.graph));
  int64_t row_length = 1;
  int64_t line_length = 1;
  for (size_t input = 0; input < lines.size(); ++input) {
    if (!one.by_rows[input]) continue;
    row_length =
        std::max(row_length, element_count(one.graph.types[one.graph.inputs[input]].shape.evaluate({})));
    if (lines[input]) line_length = std::max(line_length, lines[input]->length);
  }
  const int64_t elements = checked_dtype(graph) == DType::f64 ? 1 << 9 : 1 << 13;
  const int64_t rows =
      std::max(elements / row_length, row_length / line_length >= enough_lines ? 3 : enough_lines) | 1;
  return rows < all_rows ? excerpt_of(catalogue, graph, rows, all_rows) : whole_excerpt(graph);
}

// Each operand takes each layout once, and its neighbours take others. A compiler that specialises on strides
// has four variants to build, however many operands there are.
std::vector<Trial> rotating_layouts(const Problem& problem, const Extents& shape) {
  constexpr size_t layouts = static_cast<size_t>(Strides::transposed) + 1;
  std::vector<Trial> trials{{shape}, {shape, Position::shifted}};
  for (size_t turn = 0; turn < layouts; ++turn) {
    Trial& trial = trials.emplace_back(shape, Position::at_end);
    for (size_t operand = 0; operand < problem.inputs.size() + problem.outputs.size(); ++operand)
      trial.strides.push_back(static_cast<Strides>((operand + turn) % layouts));
  }
  return trials;
}

// The cotangent that a sum gives: one value, with strides of 0.
std::vector<Trial> broadcast_cotangents(const Problem& problem, const Extents& shape) {
  Trial trial{shape};
  for (const Port& port : problem.inputs)
    trial.strides.push_back(port.level > 0 ? Strides::repeated : Strides::contiguous);
  trial.strides.resize(problem.inputs.size() + problem.outputs.size(), Strides::contiguous);
  return {{shape}, trial};
}

}  // namespace

struct TracedCases::Shared : std::enable_shared_from_this<Shared> {
  Shared(const Catalogue& catalogue, const Op& op, const Assumptions& assumptions, const Effort& effort,
         Random random)
      : catalogue(catalogue),
        op(op),
        assumptions(assumptions),
        effort(effort),
        small(small_excerpt(catalogue, *op.traced)) {
    const auto forward = fitting_problem(small, 0);
    examples = example_inputs(*forward);
    habits = habits_of(*forward, examples, random);
    for (size_t port = 0; port < examples.size(); ++port) {
      const Tensor& example = examples[port];
      backdrop.push_back(example.dtype == DType::boolean ? example : redrawn(example, habits[port], random));
    }
    choose_targets();
    for (const RowKind& kind : hard_rows(*forward)) {
      if (kind.probe == Probe::masks) {
        add_masks(*forward, kind, random);
      } else if (kind.probe != Probe::specials && !kind.extreme && !targets.empty()) {
        kinds.emplace_back(kind, targets);
      }
    }
    add_nans(*forward);
  }

  std::shared_ptr<const Problem> problem_of(Excerpt excerpt, int order) const {
    return std::make_shared<const Problem>(catalogue, op, std::move(excerpt), order, assumptions);
  }

  std::shared_ptr<const Problem> fitting_problem(const Excerpt& excerpt, int order) const {
    auto problem = problem_of(excerpt, order);
    const int64_t bytes = reference_bytes(*problem);
    if (bytes <= effort.reference_bytes) return problem;
    const std::string advice =
        excerpt.is_whole()
            ? "its rows are not independent, so check smaller inputs, or leave out any last sum over rows"
            : fmt::format("that is with only {} of the {} rows, so check smaller weights or shorter rows",
                          excerpt.rows, excerpt.all_rows);
    throw TooLarge(fmt::format("{}: the reference would need {} MiB for the {} pass, and may take {} MiB; {}",
                               op.name, bytes >> 20, pass_name(order), effort.reference_bytes >> 20, advice));
  }

  // The float inputs that are the op's data, rather than its weights.
  void choose_targets() {
    int64_t largest = 0;
    for (size_t port = 0; port < examples.size(); ++port) {
      const Domain& domain = habits[port].domain;
      if (!is_float(examples[port].dtype) || habits[port].kept || examples[port].count() == 0 ||
          (std::isfinite(domain.low) && std::isfinite(domain.high)))
        continue;
      targets.push_back(port);
      if (!habits[port].line)
        habits[port].line = Line{1, examples[port].sizes.empty() ? 1 : examples[port].sizes.back()};
      if (small.by_rows[port]) largest = std::max(largest, examples[port].count());
    }
    const Ports candidates = targets;
    std::erase_if(targets, [&](size_t port) {
      const bool is_data = small.by_rows[port] && 4 * examples[port].count() >= largest;
      return !is_data && !(port == candidates[0] && (largest == 0 || small.by_rows[port]));
    });
  }

  // For the inputs of a maximum, if the reference makes sense of them masked.
  void add_masks(const Problem& forward, const RowKind& kind, Random& random) {
    if (!uses(*forward.forward_graph(), Primitive::exp)) return;
    for (const size_t port : targets) {
      if (habits[port].line->by != Primitive::amax || std::isfinite(habits[port].domain.low)) continue;
      std::vector<Tensor> inputs = backdrop;
      inputs[port] = hardened(examples[port], habits[port], kind, 0, random);
      if (spoilt_results(forward, inputs, false) == 0) kinds.push_back({kind, {port}});
    }
  }

  // An honest kernel skips what is masked out of a product, or not indexed, where the graph has 0 times NaN.
  void add_nans(const Problem& forward) {
    const Graph& graph = *forward.forward_graph();
    if (targets.empty() || uses(graph, Primitive::matmul) || uses(graph, Primitive::gather) ||
        uses(graph, Primitive::scatter_add) ||
        std::ranges::any_of(forward.outputs, [](const Port& port) { return !is_float(port.dtype); }))
      return;
    const auto spoil = [](std::span<double> row, int64_t variety, Random& random) {
      if (variety != 1) row[variety == 0 ? row.size() - 1 : random.below(std::ssize(row))] = NAN;
    };
    kinds.push_back({{Probe::specials, 3, spoil}, {targets[0]}});
  }

  Case make(const Problem& problem, const Recipe& recipe, const Extents& shape, Random& random) const {
    Case made{backdrop};
    if (recipe.source != Recipe::backdrop)
      made.inputs = problem.excerpt->rows == small.rows && problem.excerpt->all_rows == small.all_rows
                        ? examples
                        : example_inputs(problem);
    for (size_t port = 0; port < habits.size() && recipe.source == Recipe::redraw; ++port)
      made.inputs[port] = redrawn(made.inputs[port], habits[port], random);
    for (const size_t port : recipe.targets)
      made.inputs[port] = hardened(examples[port], habits[port], *recipe.kind, recipe.first_variety, random);
    add_cotangents(problem, made.inputs, random, recipe.unit_cotangents);
    made.circumstances = {
        .independent = recipe.source != Recipe::example && !recipe.kind && !recipe.unit_cotangents &&
                       longest_sum(*problem.graph(Quantity::value)) <= longest_independent_sum,
        .hard = recipe.kind.has_value(),
        .has_nan = recipe.kind && recipe.kind->probe == Probe::specials};
    made.tests_bias = recipe.source == Recipe::redraw && problem.order <= 1 && size_of(problem.dtype) == 2;
    made.trials = recipe.trials(problem, shape);
    made.trials[0].plain = true;
    return made;
  }

  Job job(const std::shared_ptr<const Problem>& problem, Probe probe, Recipe recipe) const {
    std::vector<std::string> names;
    for (const size_t port : recipe.targets) names.push_back(op.inputs[port].name);
    std::string about = recipe.source == Recipe::example ? "on the example inputs" : "on random inputs";
    if (recipe.kind)
      about = fmt::format("on rows of {} made for the probe {}", join(names, " and "), name_of(probe));
    const auto maker = [self = shared_from_this(), problem, recipe = std::move(recipe)](
                           const Extents& shape, Random& random, int64_t) {
      return self->make(*problem, recipe, shape, random);
    };
    return {.problem = problem,
            .probe = probe,
            .shape = problem->inputs[0].sizes,
            .make = maker,
            .alone = true,
            .about = std::move(about)};
  }

  void add_ordinary(std::vector<Job>& jobs, int order) const {
    const auto part = fitting_problem(small, order);
    const auto whole = small.is_whole() ? part : problem_of(whole_excerpt(*op.traced), order);
    const auto within = [&](double cost) {
      return whole->cost + cost_per_operand * operand_elements(*whole) <= cost &&
                     reference_bytes(*whole) <= effort.reference_bytes
                 ? whole
                 : part;
    };
    if (effort.smoke) {
      jobs.push_back(job(within(most_for_whole_example), Probe::shapes, {.source = Recipe::redraw}));
      return;
    }
    // A repeat keeps a second copy of the results.
    const int calls = operand_elements(*whole) <= most_elements_repeated ? 2 : 1;
    jobs.push_back(job(within(most_for_whole_example), Probe::shapes,
                       {.source = Recipe::example, .trials = [calls](const Problem&, const Extents& shape) {
                          return repeat_trials(shape, calls);
                        }}));
    const auto redrawn_at = within(effort.dense ? most_for_whole_redraw : most_for_whole_example);
    for (int i = 0;
         i < (effort.quick ? 2 : 8) && (i == 0 || i * redrawn_at->cost < most_for_whole_example / 4); ++i)
      jobs.push_back(job(redrawn_at, Probe::ordinary, {.source = Recipe::redraw}));
    if (!redrawn_at->excerpt->is_whole()) {
      jobs.back().note = fmt::format("the reference computes {} rows, which each call repeats to fill all {}",
                                     small.rows, small.all_rows);
    }
    jobs.push_back(job(part, Probe::layouts, {.trials = rotating_layouts}));
  }

  void add_kind(std::vector<Job>& jobs, const std::shared_ptr<const Problem>& problem, const RowKind& kind,
                const Ports& ports) const {
    const int64_t lines = examples[ports[0]].count() / habits[ports[0]].line->length;
    for (int64_t first = 0; first < kind.varieties; first += lines)
      jobs.push_back(job(problem, kind.probe, {.kind = kind, .targets = ports, .first_variety = first}));
  }

  void add_hard(std::vector<Job>& jobs, int order) const {
    Excerpt excerpt = small;
    excerpt.largest_shared_gradient = largest_gradient_in_hard_cases;
    auto problem = problem_of(excerpt, order);
    if (problem->cost == 0) problem = problem_of(small, order);
    if (order > 0)
      jobs.push_back(
          job(problem, Probe::unit_cotangent, {.unit_cotangents = true, .trials = broadcast_cotangents}));
    for (const auto& [kind, ports] : kinds) {
      if (order == 0 || kind.probe != Probe::specials) add_kind(jobs, problem, kind, ports);
    }
    if (targets.size() < 2 || order > 1 || !effort.dense) return;

    const double cost = problem->cost + operand_elements(*problem);
    double spent = 0;
    for (const size_t target : targets) {
      spent += cost * static_cast<double>(kinds.size());
      if (spent > most_for_hard_cases) {
        jobs.back().note =
            fmt::format("to save time, hard rows of {} were tried only beside those of the other inputs",
                        op.inputs[target].name);
        return;
      }
      for (const auto& [kind, ports] : kinds) {
        if (ports.size() > 1) add_kind(jobs, problem, kind, {target});
      }
    }
  }

  const Catalogue& catalogue;
  const Op& op;
  Assumptions assumptions;
  Effort effort;
  Excerpt small;
  std::vector<Tensor> examples;  // these and the backdrop are of the small excerpt
  std::vector<Habit> habits;
  std::vector<Tensor> backdrop;
  Ports targets;
  std::vector<std::pair<RowKind, Ports>> kinds;
};

TracedCases::TracedCases(const Catalogue& catalogue, const Op& op, const Assumptions& assumptions,
                         const Effort& effort, Random random)
    : shared_(std::make_shared<const Shared>(catalogue, op, assumptions, effort, random)) {}

std::vector<Job> TracedCases::jobs(int order) const {
  std::vector<Job> jobs;
  shared_->add_ordinary(jobs, order);
  if (!shared_->effort.smoke) shared_->add_hard(jobs, order);
  return jobs;
}

}  // namespace prim
