// The check of ops of general form: what it finds, what it lets pass, and what it can be asked.
#include <algorithm>
#include <cmath>

#include "prim/checker/builtin.h"
#include "prim/checker/cases/example_choice.h"
#include "prim/checker/check.h"
#include "prim/composite_rules/composites.h"
#include "prim/composite_rules/examples.h"
#include "prim/primitives/axes.h"
#include "prim/vjp/derivatives.h"
#include "tests/catch.h"

namespace prim {
namespace {

using V = Value;

// The op as another rule computes it, differentiated as that stands.
Report check_variant(const std::string& op, Formula rule, Formula vjp = {}, int grad = 1,
                     std::vector<std::string> attributes = {}) {
  Catalogue variant = builtin_catalogue();
  if (rule) variant.edit(op).rule = std::move(rule);
  variant.edit(op).vjp = std::move(vjp);
  Subject subject = local_subject("variant", Device::cpu, grad, [&] {
    return backend_callable(variant, std::make_shared<Executor>(Via::decomposed, Device::cpu));
  });
  subject.abilities.attributes = attributes.empty();
  return check(builtin_catalogue(), {&subject, 1},
               {.ops = {op}, .dtypes = {DType::f32}, .attributes = std::move(attributes)});
}

Report check_declared(Op op) {
  Catalogue catalogue = builtin_catalogue();
  const std::string name = catalogue.add(std::move(op)).name;
  std::vector<Subject> subjects = builtin_subjects(catalogue, Device::cpu);
  std::erase_if(subjects, [](const Subject& subject) { return subject.name != "decomposed"; });
  return check(catalogue, subjects, {.ops = {name}, .dtypes = {DType::f32, DType::bf16}, .strict = true});
}

// The lowest order at which there is such a finding, or -1.
int order_of(const std::vector<Result>& results, Symptom symptom) {
  for (const Result& result : results) {
    if (std::ranges::count(result.findings, symptom, &Finding::symptom) != 0) return result.order;
  }
  return -1;
}

bool all_checked(const Report& report, size_t passes) {
  return report.verdict() == Verdict::pass && report.results.size() == passes &&
         std::ranges::all_of(report.results, [](const Result& result) { return result.inputs_checked > 0; });
}

Op on_rows(Formula rule, Formula vjp = {}) {
  return {.name = "mine",
          .form = Form::general,
          .examples = {{{{3, 6}}}},
          .rule = std::move(rule),
          .vjp = std::move(vjp)};
}

}  // namespace

TEST_CASE("every listed op of general form has an example, and the first is small", "[general]") {
  for (const Op* op : builtin_catalogue().listed()) {
    if (op->form != Form::general || op->inputs.empty() || is(*op, Primitive::stop_gradient)) continue;
    INFO(op->name);
    REQUIRE(!op->examples.empty());
    CHECK(element_count(op->examples[0]) > 0);
    CHECK(element_count(op->examples[0]) <= 4096);
  }
}

TEST_CASE("indices must be exact, at ties too", "[general]") {
  const auto last_of_equals = [](V x, const Attributes& a) {
    const int64_t dim = a.get<Axes>("dim")[0];
    const V index = amax(where(equal(x, amax(x, {dim})) | is_nan(x), places(x, dim), 0), {dim});
    return call("squeeze", {index}, {{"dim", dim}});
  };
  const Report report = check_variant("argmax", last_of_equals, {}, 0, {"dim=1"});
  CHECK(order_of(report.results, Symptom::wrong_value) == 0);
  // No ordinary input has a tie, and the table must not say 0 beside a failure.
  CHECK(report.results[0].worst_ulps >= 1);

  const Formula search = builtin_catalogue().at("searchsorted").rule;
  const auto always_left = [&](const Values& inputs, Attributes a) {
    a.set("right", false);
    return search(inputs, a);
  };
  CHECK(order_of(check_variant("searchsorted", always_left, {}, 0).results, Symptom::wrong_value) == 0);
}

TEST_CASE("a pool must name the first of equal maxima", "[general]") {
  for (const char* op : {"max_pool1d", "max_pool2d", "adaptive_max_pool2d"}) {
    INFO(op);
    const Formula pool = builtin_catalogue().at(op).rule;
    const auto last_wins = [&](V x, const Attributes& a) {
      Values results = pool({x}, a);
      const V wide = convert(x, DType::f64);
      if (results.size() > 1)
        results[1] = pool({wide + 0x1p-40 * convert(places(x, rank_of(x) - 1), DType::f64)}, a)[1];
      return results;
    };
    CHECK(order_of(check_variant(op, last_wins, {}, 0).results, Symptom::wrong_value) == 0);
  }
}

TEST_CASE("drawn indices repeat and reach the end of their range", "[general]") {
  const auto overwrites = [](V x, V index, V dy, const Attributes& a) {
    return Values{call("index_copy", {full_like(x, 0), index, dy}, a), {}};
  };
  CHECK(order_of(check_variant("index_select", {}, overwrites, 1, {"dim=0"}).results, Symptom::wrong_value) ==
        1);
  const auto stops_short = [](V x, V index) { return gather(x, 1, min(index, 3)); };
  CHECK(order_of(check_variant("index_sample", stops_short).results, Symptom::wrong_value) == 0);
}

TEST_CASE("the gradient of each result and of each repeated input is checked", "[general]") {
  const Formula both = builtin_catalogue().at("var_mean").rule;
  const auto forgets_mean = [&](V x, const Attributes& a) {
    const Values results = both({x}, a);
    return Values{results[0], stop_gradient(results[1])};
  };
  CHECK(order_of(check_variant("var_mean", forgets_mean).results, Symptom::wrong_value) == 1);
  const auto forgets_last = [](Values parts, const Attributes& a) {
    parts.back() = stop_gradient(parts.back());
    return concat(parts, a.integer("dim"));
  };
  CHECK(order_of(check_variant("concat", forgets_last).results, Symptom::wrong_value) == 1);
}

TEST_CASE("honest variants pass, and unstable ones do not", "[general]") {
  const auto first_wins = [](V x, const Attributes& a) { return call("min", {x}, a); };
  CHECK(all_checked(check_variant("amin", first_wins, {}, 1, {"dim=1"}), 2));
  const auto two_passes = [](V x) { return call("mean", {square(x - mean(x, {1}))}, {{"dim", 1}}); };
  CHECK(all_checked(check_variant("var", two_passes, {}, 3, {"dim=1", "unbiased=false"}), 4));
  const auto one_pass = [](V x) { return call("mean", {square(x) - square(mean(x, {1}))}, {{"dim", 1}}); };
  CHECK(order_of(check_variant("var", one_pass, {}, 0, {"dim=1", "unbiased=false"}).results,
                 Symptom::wrong_value) == 0);
  const auto overflows = [](V x, const Attributes& a) { return log(call("cumsum", {exp(x)}, a)); };
  CHECK(order_of(check_variant("logcumsumexp", overflows, {}, 0).results, Symptom::wrong_value) == 0);
}

TEST_CASE("decisions on computed values raise no false alarm", "[general]") {
  CHECK(all_checked(check_declared(on_rows([](V x) { return amax(x * 0.3 + tanh(x), {1}); })), 8));
  CHECK(all_checked(check_declared(on_rows([](V x) { return call("median", {sin(x) * 3}, {{"dim", 1}}); })),
                    8));
  CHECK(all_checked(check_declared(on_rows([](V x) { return sum(square(max(x - mean(x, {1}), 0)), {1}); })),
                    8));
}

TEST_CASE("an op may have optional inputs, masks, and floats without a gradient", "[general]") {
  Op op = on_rows([](const Values& inputs, const Attributes&) {
    V x = inputs[0] * log(inputs[1]);
    if (inputs.size() > 2) x = where(inputs[2], x, 0);
    return sum(exp(x), {1});
  });
  op.inputs = {{"x"},
               {.name = "rate", .domain = {0}, .differentiable = false},
               {.name = "mask", .boolean = true, .optional = true}};
  op.examples = {{{{3, 6}, {6}, {3, 6}}}, {{{2, 4}, {2, 1}}, {}, {{}, fixed({0.5, 3})}}};
  CHECK(all_checked(check_declared(op), 8));
  op.vjp = [](const Values& inputs, const Attributes&) {
    Values gradients(inputs.size() - 1);
    gradients[0] = inputs.back() * exp(inputs[0] * log(inputs[1])) * log(inputs[1]);
    return gradients;
  };
  CHECK(order_of(check_declared(op).rules, Symptom::wrong_vjp) == 1);
}

TEST_CASE("finite differences find a wrong VJP, at a tie or in a higher order too", "[general]") {
  const auto wrong_from = [](const Op& op) { return order_of(check_declared(op).rules, Symptom::wrong_vjp); };
  const auto peak = [](V x) { return amax(x, {1}); };
  CHECK(wrong_from(on_rows(peak, [&](V x, V dy) { return where(equal(x, peak(x)), dy, 0); })) == 1);
  const auto cubes = [](V x) { return sum(x * x * x, {1}); };
  CHECK(wrong_from(on_rows(cubes, [](V x, V dy) { return 3 * dy * x * stop_gradient(x); })) == 2);
  // Smooth at a tie, but the slope of |x| there is taken as 0.
  const auto smooth = [&](V x) {
    const V gap = narrow(x, 1, 0, 5) - narrow(x, 1, 1, 5);
    return sum(square(abs(gap)), {1});
  };
  CHECK(wrong_from(on_rows(smooth)) == 2);
}

TEST_CASE("shapes and attributes are fitted to an op's examples", "[general]") {
  const auto chosen = [](const char* op, const Attributes& given, const std::vector<Extents>& shapes,
                         bool varied = true) {
    return chosen_examples(builtin_catalogue(), builtin_catalogue().at(op), given, shapes, varied);
  };
  using Shapes = std::vector<Extents>;
  CHECK(chosen("index_add", {}, {{9, 20}})[0].shapes == Shapes{{9, 20}, {6}, {6, 20}});
  CHECK(chosen("matmul", {}, {{7, 20}, {20, 2}})[0].shapes == Shapes{{7, 20}, {20, 2}});
  CHECK(chosen("matmul", {}, {{7, 7}, {20, 20}}).size() == 2);
  for (const Example& example : chosen("mean", {{"dim", Axes{2}}}, {})) CHECK(example.shapes[0].size() == 3);
  for (const Example& example : chosen("cumsum", {}, {}, false)) CHECK(example.attributes.empty());
  CHECK_THROWS_WITH(chosen("topk", {{"k", 50}}, {{3, 4}}), mentions("topk: k is 50"));
  CHECK_THROWS_WITH(chosen("mean", {}, {{4096, 4096}}), mentions("at most 2097152 elements"));
}

}  // namespace prim
