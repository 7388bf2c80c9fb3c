// The cases of an op that works along rows.
#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "prim/checker/cases/hard_rows.h"
#include "prim/checker/cases/values.h"

namespace prim {
namespace {

constexpr int64_t longest_independent_sum = 4096;
// The reference holds some dozens of arrays of doubles, each as large as the case.
constexpr int64_t most_reference_elements = 1 << 21;

struct Recipe {
  std::optional<RowKind> kind;  // none for standard normal rows
  int64_t first_variety = 0;
  bool unit_cotangents = false;
  std::vector<double> weights;  // to cycle through, in place of random ones
  bool tests_bias = false;
  bool at_any_cost = false;
  std::function<std::vector<Trial>(const Problem&, const Extents&)> trials =
      [](const Problem&, const Extents& shape) { return std::vector<Trial>{{shape}}; };
};

// How many elements of one case the reference computes, where the case can be made by repeating fewer rows.
int64_t reference_budget(const Problem& problem) {
  return (problem.dtype == DType::f64 ? 1 << 11 : 1 << 15) / (problem.order > 1 ? 32 : 1);
}

// The op's input that is an index into each row, if it has one.
std::optional<size_t> label_port(const Op& op) {
  const auto found = std::ranges::find(op.inputs, std::optional(DType::i64), &Input::dtype);
  return found == op.inputs.end() ? std::nullopt : std::optional<size_t>(found - op.inputs.begin());
}

// Labels go to a row's last element, to its largest and to its first, and some rows are ignored. The rest are
// random, so some name an element that is masked. A row whose softmax is NaN is never ignored: a sound kernel
// may multiply that by 0.
Tensor labels_for(const Problem& problem, const Tensor& x, size_t port, const Extents& sizes,
                  Random& random) {
  const std::vector<double> values = x.values();
  const int64_t columns = x.sizes.back();
  const auto* ignored = std::get_if<int64_t>(problem.attributes.find("ignore_index"));
  const int64_t turn = random.below(7);
  return generate(problem.inputs[port], sizes, [&](int64_t row) {
    const auto first = values.begin() + row * columns;
    const int64_t any = random.below(columns);
    if (element_count(sizes) <= 2) return static_cast<double>(any);
    const int64_t largest = std::max_element(first, first + columns) - first;
    const bool may_ignore = ignored != nullptr && std::isfinite(first[largest]) &&
                            std::none_of(first, first + columns, [](double v) { return std::isnan(v); });
    const std::array<int64_t, 7> labels{columns - 1, largest, may_ignore ? *ignored : any, any, 0, any, any};
    return static_cast<double>(labels[(row + turn) % 7]);
  });
}

Case make_rows(const Problem& problem, const Recipe& recipe, const Extents& shape, Random& random) {
  const size_t axis = row_axis(problem.op, problem.attributes, shape.size());
  const int64_t columns = shape[axis];
  Extents base = shape;
  if (axis + 1 == shape.size() && axis > 0 && element_count(shape) > reference_budget(problem)) {
    const int64_t rows = element_count(shape) / columns;
    const int64_t wanted =
        std::max(recipe.kind ? recipe.kind->varieties : 1, reference_budget(problem) / columns / 4) | 1;
    base = Extents::filled(shape.size(), 1);
    base[axis - 1] = std::min(rows, wanted);
    base[axis] = columns;
  }
  if (element_count(base) > most_reference_elements) {
    fail(
        "{}: shape {} is too large to check: a row, or the whole tensor unless dim is last, may have {} "
        "elements",
        problem.op.name, to_string(shape), most_reference_elements);
  }

  Case made{typical_inputs(problem, input_shapes(problem.op, problem.attributes, base), random)};
  const int64_t rows = columns == 0 ? 0 : element_count(base) / columns;
  if (recipe.kind) {
    std::vector<double> values = made.inputs[0].values();
    shape_rows(values, row_major_strides(base)[axis], columns, *recipe.kind, recipe.first_variety, random);
    made.inputs[0] = Tensor::of(problem.dtype, base, values);
  }
  if (const auto port = label_port(problem.op))
    made.inputs[*port] = labels_for(problem, made.inputs[0], *port, made.inputs[*port].sizes, random);
  for (size_t port = 1; port < made.inputs.size(); ++port) {
    const Port& about = problem.inputs[port];
    if (about.level > 0 ? recipe.unit_cotangents : !recipe.weights.empty() && about.per_column) {
      made.inputs[port] = generate(about, made.inputs[port].sizes, [&](int64_t i) {
        return about.level > 0 ? 1 : recipe.weights[i % recipe.weights.size()];
      });
    }
  }
  made.circumstances = {.independent = !recipe.kind && !recipe.unit_cotangents &&
                                       std::max(rows, columns) <= longest_independent_sum,
                        .extreme = recipe.kind && recipe.kind->extreme};
  made.tests_bias = recipe.tests_bias;
  made.trials = recipe.trials(problem, shape);
  made.trials[0].plain = true;
  return made;
}

class RowCases {
 public:
  RowCases(const Op& op, const Attributes& attributes, const ProblemSource& source, const Effort& effort)
      : op_(op), attributes_(attributes), source_(source), effort_(effort) {}

  std::vector<Job> all() && {
    if (const auto* sizes = std::get_if<std::vector<int64_t>>(attributes_.find("normalized_shape"));
        sizes != nullptr && !sizes->empty())
      fail(
          "{}: the checker's rows lie along the last axis and have many lengths, so give no normalized_shape",
          op_.name);
    for (const Extents& shape : effort_.shapes) add_given(shape);
    if (effort_.shapes.empty()) {
      problem_ = problem_at(shape_of(1, 1));
      thorough_ = effort_.dense && problem_->order <= 1;
      add_sizes();
      add_hard_rows();
      add_layouts();
      if (problem_->order <= 1) add_large();
    }
    return std::move(jobs_);
  }

 private:
  std::shared_ptr<const Problem> problem_at(const Extents& shape) const {
    return source_(input_shapes(op_, attributes_, shape), {});
  }

  // The shape of least rank that has the op's axis.
  Extents shape_of(int64_t rows, int64_t columns) const {
    const auto* dim = std::get_if<int64_t>(attributes_.find("dim"));
    if (const auto* list = std::get_if<std::vector<int64_t>>(attributes_.find("dim"));
        list != nullptr && !list->empty())
      dim = list->data();
    const int64_t needed =
        dim == nullptr ? 1 : std::clamp<int64_t>(*dim < 0 ? -(*dim + 1) : *dim, 1, max_rank - 1);
    Extents shape = Extents::filled(needed + 1, 1);
    const size_t axis = row_axis(op_, attributes_, shape.size());
    shape[axis] = columns;
    shape[axis == 0 ? 1 : axis - 1] = rows;
    return shape;
  }

  void add(Probe probe, const Extents& shape, Recipe recipe) {
    if (label_port(op_) && shape.back() == 0) return;  // there is nothing for a label to name
    const auto make = [recipe = std::move(recipe), problem = problem_](const Extents& at, Random& random,
                                                                       int64_t) {
      return make_rows(*problem, recipe, at, random);
    };
    jobs_.push_back({problem_, probe, shape, make, 0, element_count(shape) > 1 << 16});
  }

  // At the nearest length that the subject takes, unless the reference would have too much to do.
  void add(Probe probe, int64_t rows, int64_t columns, Recipe recipe = {}) {
    const Assumptions& assumed = problem_->assumptions;
    columns = std::min(assumed.rounded_up(columns), assumed.max_cols / assumed.multiple * assumed.multiple);
    const Extents shape = shape_of(rows, columns);
    const bool repeatable = row_axis(op_, attributes_, shape.size()) + 1 == shape.size();
    const int64_t computed =
        columns * (repeatable ? std::min(rows, recipe.kind ? recipe.kind->varieties : 1) : rows);
    const bool affordable = computed <= reference_budget(*problem_) * (thorough_ ? 5 : 2) ||
                            columns <= assumed.multiple || recipe.at_any_cost;
    if (affordable && (repeatable || rows <= longest_independent_sum)) add(probe, shape, std::move(recipe));
  }

  static Recipe positioned() {
    return {.trials = [](const Problem&, const Extents& shape) { return position_trials(shape); }};
  }

  void add_given(const Extents& shape) {
    problem_ = problem_at(shape);
    add(Probe::shapes, shape, positioned());
    if (element_count(shape) == 0) return;
    // A shape with few rows takes several calls to show all the varieties.
    const int64_t rows = element_count(shape) / shape[row_axis(op_, attributes_, shape.size())];
    for (const RowKind& kind : hard_rows(*problem_)) {
      for (int64_t first = 0; first < kind.varieties; first += rows) add(kind.probe, shape, {kind, first});
    }
    add(Probe::layouts, shape, {.trials = layout_trials});
    add(Probe::aliases, shape, {.trials = alias_trials});
    add(Probe::repeats, shape,
        {.trials = [](const Problem&, const Extents& at) { return repeat_trials(at, 4); }});
  }

  void add_sizes() {
    if (problem_->order > 0) add(Probe::unit_cotangent, 3, 8, {.unit_cotangents = true});
    add(Probe::ordinary, 3, 8);
    add(Probe::ordinary, 3, 8, {.weights = {0, 1, 2}});
    if (size_of(problem_->dtype) == 2 && problem_->order <= 1)
      add(Probe::ordinary, 512, 32, {.tests_bias = true});

    std::set<int64_t> lengths{0, 1, 2, 3, 5, 17};
    for (int64_t length = 0; length <= 34 && thorough_; ++length) lengths.insert(length);
    for (int64_t power = 64; power <= longest_independent_sum; power *= thorough_ ? 2 : 4) {
      lengths.insert({power, power + 1});
      if (thorough_) lengths.insert({power - 1, power * 3 / 4 + 2});
    }
    // Kernels have paths of their own for models' widths, which are round but often not powers of two.
    if (thorough_) lengths.insert({96, 768, 2560, 5120, 16384});
    for (const int64_t length : lengths) add(Probe::sizes, length > 300 ? 2 : 3, length, positioned());
    for (const int64_t rows : {0, 1, 2, 5, 9, 33, 4, 8, 17, 31, 32, 65, 127, 129, 257, 1025}) {
      if (rows == 4 && !thorough_) break;
      add(Probe::sizes, rows, 11, positioned());
    }
  }

  void add_hard_rows() {
    for (const RowKind& kind : hard_rows(*problem_)) {
      // A round length takes a kernel's fast path, and tells a fault of values from one of tails.
      for (const int64_t length : {4, 37, 8, 256, 300, 1100}) {
        if (length == 8 && !thorough_) break;
        if (length == 1100 && problem_->dtype == DType::f64) break;
        add(kind.probe, kind.varieties * (length < 100 && thorough_ ? 4 : 1), length, {kind});
      }
    }
  }

  void add_layouts() {
    add(Probe::layouts, 5, 19, {.trials = layout_trials});
    if (problem_->order > 1) return;
    for (const int64_t length : {9, 70, 257}) add(Probe::aliases, 5, length, {.trials = alias_trials});
    const auto repeated = [](int count) {
      return Recipe{
          .trials = [count](const Problem&, const Extents& shape) { return repeat_trials(shape, count); }};
    };
    add(Probe::repeats, 9, 67, repeated(thorough_ ? 1000 : 4));
    add(Probe::repeats, 517, 257, repeated(thorough_ ? 32 : 2));
    if (problem_->order == 0) return;
    // The cotangent that a sum gives: one value, with strides of 0.
    add(Probe::layouts, 5, 19,
        {.unit_cotangents = true, .trials = [](const Problem& problem, const Extents& shape) {
           Trial trial{
               .shape = shape,
               .strides = std::vector(problem.inputs.size() + problem.outputs.size(), Strides::contiguous)};
           trial.strides[problem.inputs.size() - 1] = Strides::repeated;
           return std::vector<Trial>{{shape}, trial};
         }});
  }

  void add_large() {
    // Sums of equal terms are what a 16-bit accumulator gets most wrong.
    const RowKind level{Probe::long_rows, 1,
                        [](std::span<double> row, int64_t, Random&) { std::ranges::fill(row, 1); }};
    const RowKind alternating{Probe::long_rows, 1, [](std::span<double> row, int64_t, Random& random) {
                                for (double& x : row) x = random.sign() + 0.5;
                              }};
    const RowKind ends_high{Probe::long_rows, 1,
                            [](std::span<double> row, int64_t, Random&) { row.back() = 1000; }};
    add(Probe::long_rows, 2, 4096, {level});
    add(Probe::long_rows, 2, 4096, {alternating});
    // A backward's sums wear out only if their terms have one sign.
    if (problem_->order > 0)
      add(Probe::long_rows, 2, 4096, {.kind = alternating, .unit_cotangents = true, .weights = {1}});
    add(Probe::long_rows, 2, 8195, {ends_high});
    add(Probe::long_rows, 2, 50257, positioned());
    if (thorough_)
      add(Probe::long_rows, 1, problem_->dtype == DType::f64 ? 65541 : 131077,
          {.kind = ends_high, .at_any_cost = true});

    add(Probe::many_rows, 4096, 8);
    if (problem_->order > 0) add(Probe::many_rows, 4096, 8, {.unit_cotangents = true});
    if (thorough_) {
      add(Probe::many_rows, 70001, 16, positioned());
      add(Probe::many_rows, 4099, 1024);
    }
    if (effort_.exhaustive && row_axis(op_, attributes_, shape_of(1, 1).size()) == 1 &&
        shape_of(1, 1).size() == 2) {
      add(Probe::past_32_bits, 16, 1024, {.trials = [](const Problem&, const Extents& shape) {
            return std::vector<Trial>{{shape}, {.shape = shape, .gap = (int64_t{1} << 32) / shape[1] + 1}};
          }});
      jobs_.back().alone = true;
    }
  }

  const Op& op_;
  const Attributes& attributes_;
  const ProblemSource& source_;
  const Effort& effort_;
  std::shared_ptr<const Problem> problem_;
  bool thorough_ = false;
  std::vector<Job> jobs_;
};

}  // namespace

std::vector<Job> row_cases(const Op& op, const Attributes& attributes, const ProblemSource& source,
                           const Effort& effort) {
  return RowCases(op, attributes, source, effort).all();
}

}  // namespace prim
