// What needs no compiler to tell. tests/peers/test_stablehlo.py runs the modules.
#include "prim/formats/stablehlo.h"

#include "prim/formats/dims.h"
#include "prim/primitives/value.h"
#include "prim/vjp/derivatives.h"
#include "prim/vjp/specimens.h"
#include "tests/catch.h"

using namespace prim;

namespace {

Graph one_op(std::string_view op, const Shape& shape) {
  Builder builder(builtin_catalogue());
  const Values results{call(op, {builder.input("x", {DType::f32, shape})})};
  return std::move(builder).finish(results);
}

}  // namespace

TEST_CASE("every op and its gradient can be written") {
  const Catalogue& ops = builtin_catalogue();
  for (const auto& [op, graph] : specimens_of(ops, ops.listed(), std::array{DType::bf16})) {
    INFO(op);
    CHECK_THAT(to_stablehlo(ops, graph), mentions("func.func public @main("));
  }
}

TEST_CASE("a symbol is a dynamic dimension unless it is given a size") {
  const Graph graph = one_op("log2", {Dim::symbol("n"), Dim::symbol("m") * 2, Dim::symbol("m")});
  CHECK_THAT(to_stablehlo(builtin_catalogue(), graph), mentions("(%arg0: tensor<?x?x?xf32>)"));
  const std::string text = to_stablehlo(builtin_catalogue(), graph, {{{"m", 3}}});
  CHECK_THAT(text, mentions("(%arg0: tensor<?x6x3xf32>)"));
  CHECK_THAT(text, mentions("stablehlo.log "));
  CHECK_THROWS_WITH(to_stablehlo(builtin_catalogue(), graph, {{{"mm", 3}}}),
                    mentions("unknown dimension 'mm'"));
  CHECK_THROWS_WITH(to_stablehlo(builtin_catalogue(), graph, {{{"m", -3}}}), "dimension 'm' cannot be -3");
  CHECK_THROWS_WITH(to_stablehlo(builtin_catalogue(), one_op("gelu", {Dim::symbol("a\"b")})),
                    mentions("cannot be read"));
}

TEST_CASE("a dimension reads back from its text") {
  const Dim n = Dim::symbol("n");
  const Dim m = Dim::symbol("min_1");
  const Dim expression = floor_div(n * n * 3 - m - 7, m + 1) * -2 + min(n, m * 5) * n;
  Builder builder(builtin_catalogue());
  builder.input("x", {DType::f32, {n, m}});
  const Values results{full(builder, {DType::f32, {expression + 100}}, 0)};
  const Bindings sizes{{"n", 4}, {"min_1", 2}};
  const Graph graph = specialised(builtin_catalogue(), std::move(builder).finish(results), sizes);
  CHECK(graph.types[graph.outputs[0]].shape == Shape{100 - 26 + 16});
  for (const char* text : {"", "n +", "min(n", "n m", "2x"}) CHECK_THROWS_AS(parse_dim(text), Error);
}
