#include "prim/ir/print.h"
#include "prim/ir/simplify.h"
#include "prim/ir/verify.h"
#include "prim/primitives/value.h"
#include "tests/catch.h"

using namespace prim;

namespace {

Catalogue primitives() {
  Catalogue catalogue;
  declare_primitives(catalogue);
  return catalogue;
}

}  // namespace

TEST_CASE("there are at most 50 primitives") { CHECK(primitives().listed().size() <= 50); }

TEST_CASE("the builder inserts broadcasts and conversions") {
  const Catalogue catalogue = primitives();
  Builder builder(catalogue);
  const Value x = builder.input("x", {DType::f32, {Dim::symbol("n"), 4}});
  const Value w = builder.input("w", {DType::bf16, {4}});
  const Graph graph = std::move(builder).finish(Values{x * w + 0.5});
  verify(catalogue, graph);
  CHECK(to_string(graph) ==
        "(x: f32[n, 4], w: bf16[4]) {\n"
        "  %0 = convert(w, dtype=f32)                   : f32[4]\n"
        "  %1 = broadcast(%0, shape=[n, 4])             : f32[n, 4]\n"
        "  %2 = mul(x, %1)                              : f32[n, 4]\n"
        "  %3 = add(%2, 0.5)                            : f32[n, 4]\n"
        "  return %3\n"
        "}\n");
  CHECK(output_sizes(graph, std::vector<Extents>{{9, 4}, {4}})[0] == Extents{9, 4});
  CHECK_THROWS_WITH(output_sizes(graph, std::vector<Extents>{{9, 5}, {4}}),
                    "x has shape [9, 5], but must have shape [9, 4]");
}

TEST_CASE("the builder refuses what does not fit, by name") {
  const Catalogue catalogue = primitives();
  Builder builder(catalogue);
  const Value x = builder.input("x", {DType::f32, {2, 3}});
  CHECK_THROWS_WITH(x + builder.input("y", {DType::f32, {2}}),
                    mentions("add: shapes [2, 3] and [2] do not broadcast"));
  CHECK_THROWS_WITH(sum(x, {2}), mentions("sum: dim 2 is out of range"));
  CHECK_THROWS_WITH(reshape(x, {7}), mentions("different numbers of elements"));
  CHECK_THROWS_WITH(where(x, x, x), mentions("where: condition is f32[2, 3], but must be bool[2, 3]"));
  CHECK_THROWS_WITH(call("bessel_i", {x}, {{"ordr", int64_t{1}}}), mentions("did you mean 'order'?"));
  Builder other(catalogue);
  CHECK_THROWS_WITH(x + other.input("x", x.type()), mentions("another graph"));
}

TEST_CASE("the verifier refuses a graph that was tampered with") {
  const Catalogue catalogue = primitives();
  Builder builder(catalogue);
  const Value x = builder.input("x", {DType::f32, {2}});
  Graph graph = std::move(builder).finish(Values{exp(-x)});
  SECTION("order") {
    std::swap(graph.nodes[0], graph.nodes[1]);
    CHECK_THROWS_WITH(verify(catalogue, graph), mentions("used before it is defined"));
  }
  SECTION("type") {
    graph.types.back().dtype = DType::f64;
    CHECK_THROWS_WITH(verify(catalogue, graph), "exp: its result is f64[2], but must be f32[2]");
  }
  SECTION("single assignment") {
    graph.nodes[1].results = graph.nodes[0].results;
    CHECK_THROWS_WITH(verify(catalogue, graph), mentions("defined twice"));
  }
}

TEST_CASE("simplify merges equal work, drops dead work, and tells the two zeros apart") {
  const Catalogue catalogue = primitives();
  Builder builder(catalogue);
  const Value x = builder.input("x", {DType::f32, {2}});
  sqrt(x);
  const Graph graph = simplify(std::move(builder).finish(Values{exp(x) + 0.0, exp(x) + 0.0, exp(x) + -0.0}));
  verify(catalogue, graph);
  CHECK(graph.nodes.size() == 5);
  CHECK(graph.outputs[0] == graph.outputs[1]);
  CHECK(graph.outputs[0] != graph.outputs[2]);
}
