#include "prim/vjp/reverse.h"

#include <cmath>

#include "prim/backends/reference/reference.h"
#include "prim/composite_rules/composites.h"
#include "prim/composite_rules/decompose.h"
#include "prim/ir/print.h"
#include "prim/ir/verify.h"
#include "prim/vjp/derivatives.h"
#include "tests/catch.h"

using namespace prim;

namespace {

using Numbers = std::vector<double>;

const Catalogue& ops() { return builtin_catalogue(); }

Graph trace(const std::function<Value(Value)>& function) {
  Builder builder(ops());
  const Value x = builder.input("x", {DType::f64, {Dim::symbol("n")}});
  return std::move(builder).finish(Values{function(x)});
}

// With cotangents of 1, in doubles, where an overflow shows.
Numbers derivative(Graph graph, int order, const Numbers& points) {
  for (int i = 0; i < order; ++i) graph = differentiate(ops(), graph, 1);
  verify(ops(), graph);
  std::vector<Tensor> inputs(graph.inputs.size(),
                             Tensor::of(DType::f64, {std::ssize(points)}, Numbers(points.size(), 1)));
  inputs[0] = Tensor::of(DType::f64, {std::ssize(points)}, points);
  Reference reference(lowered(ops(), graph), double_bits);
  reference.run(inputs);
  return reference.rounded_output(0);
}

}  // namespace

TEST_CASE("reverse mode goes to any order") {
  const Graph fifth_power = trace([](Value x) { return square(square(x)) * x; });
  const Numbers expected{32, 80, 160, 240, 240, 120, 0};
  for (int order = 0; order <= 6; ++order)
    CHECK(derivative(fifth_power, order, {2}) == Numbers{expected[order]});
}

TEST_CASE("an unselected branch puts no NaN in a gradient of any order") {
  const Graph guarded = trace([](Value x) { return where(x > 0, sqrt(x), exp(x)); });
  CHECK(derivative(guarded, 1, {-1e6, 0x1p20}) == Numbers{0, 0x1p-11});
  CHECK(derivative(guarded, 2, {-1e6, 0x1p20}) == Numbers{0, -0x1p-32});
  CHECK(derivative(trace([](Value x) { return min(exp(x), 1); }), 1, {1000}) == Numbers{0});
}

TEST_CASE("slopes at kinks and ties are PyTorch's") {
  const auto slopes = [](const char* op, const Numbers& points) {
    return derivative(trace([&](Value x) { return call(op, {x}); }), 1, points);
  };
  CHECK(slopes("relu", {0}) == Numbers{0});
  CHECK(slopes("leaky_relu", {0}) == Numbers{0.01});
  CHECK(slopes("abs", {0}) == Numbers{0});
  CHECK(slopes("hardtanh", {-1, 1}) == Numbers{0, 0});
  CHECK(slopes("hardswish", {-3, 3}) == Numbers{0, 1});
  CHECK(slopes("log_sigmoid", {0}) == Numbers{0.5});
  CHECK(derivative(trace([](Value x) { return broadcast(amax(x, {0}), x.shape()); }), 1, {3, 1, 3, 2}) ==
        Numbers{2, 0, 2, 0});
}

TEST_CASE("lowering first gives the same gradient as differentiating first") {
  const Graph graph = trace([](Value x) { return softplus(x) + 1; });
  CHECK(derivative(decompose(ops(), graph), 2, {0}) == Numbers{0.25});
  CHECK(to_string(differentiate(ops(), decompose(ops(), graph))) == to_string(differentiate(ops(), graph)));
  CHECK_THAT(to_string(differentiate(ops(), graph)), mentions("softplus_backward(x, dy"));
}

TEST_CASE("a value that is used twice by one op gets both gradients, once each") {
  Catalogue catalogue = ops();
  catalogue.add(
      {.name = "product", .inputs = {{"a"}, {"b"}}, .rule = [](Value a, Value b) { return a * b; }});
  Builder builder(catalogue);
  const Value x = builder.input("x", {DType::f64, {}});
  const Value slope = gradients({call("product", {x, x})}, {full_like(x, 1)}, {x})[0];
  Reference reference(lowered(catalogue, std::move(builder).finish({&slope, 1})), double_bits);
  reference.run(std::vector{Tensor::of(DType::f64, {}, Numbers{3})});
  CHECK(reference.rounded_output(0) == Numbers{6});
}

TEST_CASE("the engine sums a gradient back over broadcast axes") {
  const std::vector<TensorType> types{{DType::f64, {2, 3}}, {DType::f64, {3}}};
  Reference reference(lowered(ops(), derivative_of(ops(), ops().at("mul"), types, {}, 1)), double_bits);
  const Tensor a = Tensor::of(DType::f64, {2, 3}, Numbers{1, 2, 3, 4, 5, 6});
  reference.run(std::vector{a, Tensor::of(DType::f64, {3}, Numbers{1, 0, -1}), a});
  CHECK(reference.rounded_output(0) == Numbers{1, 0, -3, 4, 0, -6});
  CHECK(reference.rounded_output(1) == Numbers{17, 29, 45});
}
