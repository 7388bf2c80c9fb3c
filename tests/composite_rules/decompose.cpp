#include "prim/composite_rules/decompose.h"

#include <algorithm>

#include "prim/composite_rules/composites.h"
#include "prim/composite_rules/target.h"
#include "prim/ir/print.h"
#include "prim/ir/verify.h"
#include "prim/vjp/derivatives.h"
#include "prim/vjp/specimens.h"
#include "tests/catch.h"

using namespace prim;

namespace {

Catalogue rules() { return builtin_catalogue(); }

Graph one_op(const Catalogue& catalogue, const Op& op, DType dtype = DType::f32) {
  Builder builder(catalogue);
  const Dim columns = Dim::symbol("h") * 2;
  Values inputs;
  for (const Input& input : op.inputs) {
    inputs.push_back(builder.input(
        input.name,
        {dtype, input.per_column ? Shape{columns} : Shape{Dim::symbol("b"), Dim::symbol("h"), columns}}));
  }
  const Values results = builder.emit(op, inputs);
  return std::move(builder).finish(results);
}

int64_t uses(const Graph& graph, std::string_view op) {
  return std::ranges::count_if(graph.nodes, [&](const Node& node) { return node.op->name == op; });
}

}  // namespace

TEST_CASE("every op and its gradient come to the core, in every float type") {
  const Catalogue& catalogue = builtin_catalogue();
  const Target core = load_target(catalogue, "core");
  for (const Op* op : catalogue.listed()) {
    INFO(op->name);
    if (!op->is_primitive()) CHECK(!specimens_of(catalogue, *op, DType::f32, 0).empty());
    for (const auto& [name, graph] : specimens_of(catalogue, {&op, 1}, float_dtypes)) {
      const Graph lowered = decompose(catalogue, graph, core);
      CHECK(std::ranges::all_of(lowered.nodes, [](const Node& node) { return is_core(*node.op); }));
      const auto type_in = [](const Graph& in) { return [&](ValueId id) { return in.types[id]; }; };
      CHECK(std::ranges::equal(lowered.outputs, graph.outputs, {}, type_in(lowered), type_in(graph)));
    }
  }
}

TEST_CASE("a composite's lowering is well formed, remembers it, and computes in no storage type") {
  const Catalogue& catalogue = builtin_catalogue();
  for (const Op* op : catalogue.listed()) {
    if (op->is_primitive()) continue;
    INFO(op->name);
    for (const Graph& specimen : specimens_of(catalogue, *op, DType::bf16, 0)) {
      const Graph graph = decompose(catalogue, specimen);
      verify(catalogue, graph);
      REQUIRE(graph.origins.size() == 1);
      CHECK(graph.origins[0].composite.op == op);
      CHECK(std::ranges::all_of(graph.nodes, [&](const Node& node) {
        return node.op->form == Form::general || graph.types[node.results[0]].dtype != DType::bf16;
      }));
    }
  }
}

TEST_CASE("a rule runs once for each distinct use") {
  Catalogue catalogue = rules();
  int runs = 0;
  catalogue.edit("leaky_relu").rule = [&](Value x, const Attributes& a) {
    ++runs;
    return x * a.number("negative_slope");
  };
  Builder builder(catalogue);
  Values x{builder.input("x", {DType::f32, {Dim::symbol("n")}})};
  for (int i = 0; i < 3000; ++i)
    x = {call("leaky_relu", {x[0]}, {{"negative_slope", std::array{0.0, -0.0, 2.0}[i % 3]}})};
  const Graph graph = decompose(catalogue, std::move(builder).finish(x));
  verify(catalogue, graph);
  CHECK(runs == 3);
  CHECK(graph.origins.size() == 3000);
}

TEST_CASE("a target keeps what it has, however deep in a rule") {
  const Catalogue catalogue = rules();
  const Target target{
      [](const Op& op, std::span<const TensorType>, const Attributes&) { return op.name == "sigmoid"; }};
  const Graph graph = decompose(catalogue, one_op(catalogue, catalogue.at("swiglu")), target);
  CHECK(uses(graph, "sigmoid") == 1);
  CHECK(uses(graph, "exp") == 0);
  const Graph again = decompose(catalogue, graph);
  CHECK(uses(again, "exp") == 1);
  CHECK(again.origins.at(0).composite.op->name == "swiglu");
}

TEST_CASE("composites inside a region are decomposed") {
  Catalogue catalogue = rules();
  const Op& scope =
      catalogue.add({.name = "scope",
                     .form = Form::general,
                     .infer =
                         [](const Instance& node) {
                           return std::vector{node.regions[0]->types[node.regions[0]->outputs[0]]};
                         },
                     .rule = [](Value x) { return x; }});
  const auto body = std::make_shared<const Graph>(one_op(catalogue, catalogue.at("log")));
  Builder builder(catalogue);
  const Values results = builder.emit(scope, builder.inputs_like(*body), {}, {body});
  const Graph graph = std::move(builder).finish(results);
  const Target target{
      [](const Op& op, std::span<const TensorType>, const Attributes&) { return op.name == "scope"; }};
  const Graph lowered = decompose(catalogue, graph, target);
  verify(catalogue, lowered);
  CHECK(uses(*lowered.nodes.at(0).regions.at(0), "log2") == 1);
  CHECK_THAT(to_string(lowered), mentions("      %0 = log2(x)"));
}

TEST_CASE("an override reaches every rule that uses the op, and a cycle is named") {
  Catalogue catalogue = rules();
  catalogue.edit("sigmoid").rule = [](Value x) { return 0.5 + 0.5 * tanh(x * 0.5); };
  CHECK(uses(decompose(catalogue, one_op(catalogue, catalogue.at("silu"))), "expm1") == 1);
  catalogue.edit("tanh").rule = [](Value x) { return 2 * sigmoid(2 * x) - 1; };
  CHECK_THROWS_WITH(decompose(catalogue, one_op(catalogue, catalogue.at("swish"))),
                    "swish: cannot be lowered: the rules form a cycle: swish -> sigmoid -> tanh -> sigmoid");
}

TEST_CASE("a composite's bad operands and attributes are refused with the cause") {
  const Catalogue catalogue = rules();
  Builder builder(catalogue);
  const Value x = builder.input("x", {DType::f32, {8, 1024}});
  const Value w = builder.input("w", {DType::f32, {768}});
  CHECK_THROWS_WITH(call("layer_norm", {x, w, w}),
                    "layer_norm: weight has shape [768], but the normalised axis of x has 1024 elements");
  CHECK_THROWS_WITH(call("leakyrelu", {x}), "unknown op 'leakyrelu'; did you mean 'leaky_relu'?");
  CHECK_THROWS_WITH(call("gelu", {x}, {{"approximate", std::string("tan")}}),
                    mentions("did you mean 'tanh'?"));
  CHECK_THROWS_WITH(call("hardtanh", {x}, {{"min_val", 2.0}}), mentions("min_val (2) is above max_val (1)"));
  CHECK_THROWS_WITH(call("gelu", {builder.input("i", {DType::i32, {2}})}), mentions("must be a float type"));
}
