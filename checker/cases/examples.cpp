// Cases of fixed shapes: those that an op declares, and broadcasts.
#include "prim/checker/cases/example_choice.h"
#include "prim/checker/cases/values.h"
#include "prim/checker/trace/draws.h"

namespace prim {
namespace {

// A larger one is tried only to the first order, and only if its op was named.
constexpr int64_t most_elements_in_small_example = 1 << 12;

bool is_unbounded(const Domain& domain) { return std::isinf(domain.low) && std::isinf(domain.high); }

// Whole numbers, which meet the usual kinks too. A domain may have no room for them.
Tensor tied(const Port& port, const Tensor& drawn, Random& random) {
  const std::vector<double> values = drawn.values();
  return generate(port, drawn.sizes, [&](int64_t i) {
    return is_unbounded(port.domain) ? std::round(values[i])
                                     : values[random.below(std::min<int64_t>(drawn.count(), 3))];
  });
}

// One call with each operand in another layout than its neighbours, and one hard against the guard pages.
std::vector<Trial> few_layouts(const Problem& problem, const Extents& shape) {
  Trial mixed{shape, Position::shifted};
  for (size_t operand = 0; operand < problem.inputs.size() + problem.outputs.size(); ++operand)
    mixed.strides.push_back(operand % 2 == 0 ? Strides::transposed : Strides::stepped);
  return {{shape}, mixed, {shape, Position::at_end}};
}

class ExampleCases {
 public:
  ExampleCases(std::shared_ptr<const Problem> problem, const Example& example, bool dense,
               std::vector<Job>& jobs)
      : problem_(std::move(problem)),
        example_(example),
        dense_(dense),
        thorough_(dense || problem_->op.is_primitive()),
        jobs_(jobs) {
    for (size_t port = 0; port < example.shapes.size(); ++port) {
      if (is_float(problem_->inputs[port].dtype) && !is_fixed(example, port) &&
          element_count(example.shapes[port]) > 0)
        drawn_.push_back(port);
    }
  }

  void add_all() {
    add(Probe::ordinary, {}, thorough_ ? layout_trials : few_layouts);
    if (problem_->op.form != Form::general || problem_->order > 1) return;
    if (problem_->order == 0 && problem_->op.in_place && keeps_type()) add(Probe::aliases, {}, alias_trials);
    if (drawn_.empty()) return;
    add_ties();
    if (problem_->order == 0) add_nan();
    add_hard_rows();
    if (thorough_)
      add(Probe::repeats, {}, [](const Problem&, const Extents& shape) { return repeat_trials(shape, 4); });
  }

 private:
  using Change = std::function<void(const Problem&, Case&, Random&)>;
  using Trials = std::vector<Trial> (*)(const Problem&, const Extents&);

  void add(Probe probe, Change change, Trials trials = nullptr) {
    const auto make = [problem = problem_, example = example_, change = std::move(change), trials,
                       thorough = thorough_](const Extents&, Random& random, int64_t) {
      const Extents& shape = example.shapes[0];
      Case made{inputs_of(*problem, example, random)};
      if (change) change(*problem, made, random);
      made.trials = trials != nullptr ? trials(*problem, shape)
                                      : (thorough ? position_trials(shape) : std::vector<Trial>{{shape}});
      made.trials[0].plain = true;
      return made;
    };
    jobs_.push_back({problem_, probe, example_.shapes[0], make});
  }

  bool keeps_type() const {
    return problem_->outputs[0].dtype == problem_->inputs[0].dtype &&
           problem_->output_sizes(example_.shapes)[0] == example_.shapes[0];
  }

  void add_ties() {
    add(Probe::ties, [ports = drawn_](const Problem& problem, Case& made, Random& random) {
      for (const size_t port : ports)
        made.inputs[port] = tied(problem.inputs[port], made.inputs[port], random);
      made.at_kinks = true;
    });
  }

  void add_nan() {
    if (!is_unbounded(problem_->inputs[drawn_[0]].domain)) return;
    add(Probe::specials, [port = drawn_[0]](const Problem&, Case& made, Random& random) {
      const Tensor& input = made.inputs[port];
      store_element(input.dtype, input.address(random.below(input.count())), NAN);
    });
  }

  // Along the lines that the rule reduces. Masks are for the operands of a softmax.
  void add_hard_rows() {
    const Graph& forward = *problem_->forward_graph();
    const bool has_exp = uses(forward, Primitive::exp);
    if (!dense_ && !has_exp) return;
    const auto lines = reduced_lines(forward);
    for (const size_t port : drawn_) {
      const std::optional<Line>& line = lines[port];
      if (!line || line->by == Primitive::matmul || !is_unbounded(problem_->inputs[port].domain)) continue;
      for (const RowKind& kind : hard_rows(*problem_)) {
        if (kind.extreme || kind.probe == Probe::specials) continue;
        if (kind.probe == Probe::masks ? has_exp && line->by == Primitive::amax : dense_)
          add_kind(kind, port, *line);
      }
    }
  }

  // Rows that the rule itself makes no sense of, or overflows on, give way to ordinary ones.
  void add_kind(const RowKind& kind, size_t port, const Line& line) {
    const int64_t rows = element_count(example_.shapes[port]) / line.length;
    for (int64_t first = 0; first < (dense_ ? kind.varieties : 1); first += rows) {
      add(kind.probe, [=](const Problem& problem, Case& made, Random& random) {
        std::vector<Tensor> inputs = made.inputs;
        inputs[port] = hardened(inputs[port], {.line = line}, kind, first, random);
        if (spoilt_results(problem, std::span(inputs).first(problem.op.inputs.size()), false) > 0) return;
        if (kind.probe != Probe::masks &&
            Assessment(problem, inputs, {}, double_bits).get(Quantity::excess, 0, 0) > 1)
          return;
        made.inputs = std::move(inputs);
      });
    }
  }

  std::shared_ptr<const Problem> problem_;
  const Example& example_;
  bool dense_;
  bool thorough_;  // in its ways of calling the subject
  std::vector<Job>& jobs_;
  std::vector<size_t> drawn_;  // the float inputs that are the checker's to choose
};

// Where many ops share a run, the small examples are tried to the first order in one dtype. The first example
// is also tried in another, and to the higher orders; those dtypes change with the op and the seed.
bool is_tried(const Op& op, size_t place, const Example& example, DType dtype, int order,
              const Effort& effort) {
  const bool thorough = effort.dense || op.is_primitive();
  if ((order > 1 || !thorough) && place > 0 && element_count(example) > most_elements_in_small_example)
    return false;
  if (thorough) return true;
  if (dtype == effort.usual_dtype() && order <= 1) return true;
  std::vector<DType> others = effort.dtypes;
  if (order <= 1) std::erase(others, effort.usual_dtype());
  const uint64_t turn = Random(effort.seed).fork(op.name).bits() % 12 + order;
  return place == 0 && dtype == others[turn % others.size()];
}

}  // namespace

std::vector<Job> example_cases(const Op& op, const ExampleSource& source, DType dtype, int order,
                               const Effort& effort) {
  std::vector<Job> jobs;
  for (size_t place = 0; place < effort.examples.size(); ++place) {
    const Example& example = effort.examples[place];
    if (!is_tried(op, place, example, dtype, order, effort)) continue;
    const std::shared_ptr<const Problem> problem = source(example);
    if (problem->has_result()) ExampleCases(problem, example, effort.dense, jobs).add_all();
  }
  return jobs;
}

std::vector<Job> broadcast_cases(const Op& op, const ProblemSource& source) {
  std::vector<Job> jobs;
  for (size_t input = 0; input < op.inputs.size() && op.inputs.size() > 1; ++input) {
    for (const Extents& part : {Extents{}, Extents{7}, Extents{3, 1, 7}, Extents{5, 1}}) {
      std::vector shapes(op.inputs.size(), Extents{3, 5, 7});
      shapes[input] = part;
      const std::shared_ptr<const Problem> problem = source(shapes, {});
      const auto make = [=](const Extents& shape, Random& random, int64_t) {
        Case made{typical_inputs(*problem, shapes, random), {}, layout_trials(*problem, shape)};
        made.trials[0].plain = true;
        return made;
      };
      jobs.push_back({problem, Probe::broadcasts, shapes[0], make});
    }
  }
  return jobs;
}

}  // namespace prim
