#include "prim/programs/check.h"

#include "prim/checker/report/text.h"
#include "prim/formats/model_passes.h"
#include "prim/ir/simplify.h"
#include "prim/primitives/capture.h"
#include "prim/programs/hoisting.h"
#include "prim/vjp/derivatives.h"
#include "tests/catch.h"

using namespace prim;

namespace {

// softmax, and then three turns of gelu or tanh, by the sign of x's sum.
Model small_model() {
  Model model;
  Builder builder(*model.catalogue);
  const Value x = builder.input("x", {DType::f32, {Dim::symbol("n"), 8}});
  const Value shares = call("softmax", {x});
  const Value positive = reshape(sum(x, {0, 1}), {}) > 0;
  const Values last = capturing_loop(
      {full(builder, {DType::i64, {}}, 0), shares}, [](const Values& now) { return now[0] < 3; },
      [&](const Values& now) {
        const auto side = [&](const char* op) { return [=] { return Values{call(op, {now[1]})}; }; };
        return Values{now[0] + 1, capturing_conditional(positive, side("gelu"), side("tanh"))[0]};
      });
  const Value y = call("sigmoid", {last[1]});
  model.functions.push_back({"main", simplify(std::move(builder).finish({&y, 1})), {"y"}});
  return model;
}

// Errs by one part in 10,000, in one element.
void faulty_tanh(const KernelCall& call) {
  find_kernel("tanh", Device::cpu)(call);
  static_cast<float*>(call.outputs[0].data)[11] *= 1.0001F;
}

std::vector<std::string> failures(const Report& report) {
  std::vector<std::string> names;
  for (const Result& result : report.results) {
    if (result.verdict == Verdict::fail) names.push_back(result.op + " " + result.subject);
  }
  return names;
}

}  // namespace

TEST_CASE("a sound model passes, on both sides of its branch") {
  const Report report = check_model(small_model());
  CHECK(report.verdict() == Verdict::pass);
  CHECK(std::ranges::count(report.results, Verdict::skipped, &Result::verdict) == 0);
  CHECK(std::ranges::count(report.results, "tanh", &Result::op) == 2);
  CHECK(std::ranges::count(report.results, "gelu", &Result::op) == 2);
}

TEST_CASE("a faulty kernel in a branch in a loop is named, and nothing after it is blamed") {
  const auto kernels = [](std::string_view op, Device device) {
    return op == "tanh" ? faulty_tanh : find_kernel(op, device);
  };
  for (const Model& model : {small_model(), decompose(small_model())}) {
    const Report report = check_model(model, {.kernels = kernels});
    CHECK(failures(report) == std::vector<std::string>{"tanh fused"});
    CHECK_THAT(to_text(report, false),
               mentions("regions[1].nodes[0], tanh(f32[n, 8])") && mentions("y[1, 3]"));
  }
}

TEST_CASE("a branch that the given inputs do not take is reported as skipped") {
  const std::vector<double> ones(8, 1);
  const Report report = check_model(small_model(), {{{"x", Tensor::of(DType::f32, {1, 8}, ones)}}});
  const auto tanh = std::ranges::find(report.results, "tanh", &Result::op);
  REQUIRE(tanh != report.results.end());
  CHECK(tanh->verdict == Verdict::skipped);
}

TEST_CASE("work on parameters alone is hoisted, but no broadcast is stored") {
  Builder builder(builtin_catalogue());
  const Value x = builder.input("x", {DType::f32, {100, 4}}),
              variance = builder.input("variance", {DType::f32, {4}});
  const Value y = x * (1 / sqrt(variance + 1e-5));
  const auto [once, rest] = hoist(std::move(builder).finish({&y, 1}), {false, true});
  REQUIRE(once.outputs.size() == 1);
  CHECK(once.types[once.outputs[0]].shape == Shape{4});
  REQUIRE(rest.nodes.size() == 2);
  CHECK(is(*rest.nodes[0].op, Primitive::broadcast));
}
