#include <cmath>
#include <random>

#include "prim/backends/evaluate.h"
#include "prim/backends/reference/reference.h"
#include "prim/composite_rules/composites.h"
#include "prim/kernels/cpu/machine.h"
#include "prim/vjp/derivatives.h"
#include "prim/vjp/reverse.h"
#include "tests/catch.h"

using namespace prim;

namespace {

using Numbers = std::vector<double>;

const Catalogue& ops() { return builtin_catalogue(); }

// Bounded and smooth enough that every backend agrees closely, with views, reductions and reuse of values.
Graph random_graph(std::mt19937& random) {
  Builder builder(ops());
  const Dim columns = Dim::symbol("c");
  const Shape whole{Dim::symbol("r"), columns};
  Values pool{builder.input("x", {DType::f64, whole}), builder.input("w", {DType::f64, {columns}})};
  for (int i = 0; i < 12; ++i) {
    const Value a = pool[random() % pool.size()];
    const Value b = pool[random() % pool.size()];
    switch (random() % 7) {
      case 0: pool.push_back(tanh(a + b)); break;
      case 1: pool.push_back(swish(a) * sigmoid(b)); break;
      case 2: pool.push_back(mean(a, {-1}) - b); break;
      case 3: pool.push_back(call("softmax", {a})); break;
      case 4: pool.push_back(reshape(reshape(broadcast(a, whole), {whole.count()}), whole)); break;
      case 5: pool.push_back(amax(a, {0}) * 0.5); break;
      default: pool.push_back(full_like(a, 0.25) + 1);
    }
  }
  return std::move(builder).finish(Values{pool.back(), pool[random() % pool.size()], pool.back()});
}

}  // namespace

TEST_CASE("the executors and both references agree on random graphs, as sizes change") {
  std::mt19937 random(7);
  for (int round = 0; round < 40; ++round) {
    const Graph graph = random_graph(random);
    const auto fused = prepare(ops(), graph, Executor(Via::fused, Device::cpu));
    const auto decomposed = prepare(ops(), graph, Executor(Via::decomposed, Device::cpu));
    Reference doubles(lowered(ops(), graph), double_bits);
    Reference precise(lowered(ops(), graph), 128);
    for (const Extents& shape : {Extents{3, 5}, Extents{2, 300}, Extents{1, 1}}) {
      Numbers values(element_count(shape));
      for (double& value : values) value = static_cast<double>(random() % 1000) / 250 - 2;
      const std::vector inputs{Tensor::of(DType::f64, shape, values),
                               Tensor::of(DType::f64, {shape[1]}, std::span(values).last(shape[1]))};
      doubles.run(inputs);
      precise.run(inputs);
      std::vector<Tensor> outputs;
      for (const Extents& sizes : output_sizes(graph, std::vector{shape, Extents{shape[1]}}))
        outputs.push_back(Tensor::empty(DType::f64, sizes));
      for (Executable* executable : {fused.get(), decomposed.get()}) {
        executable->run(inputs, outputs);
        double worst = 0;
        for (size_t k = 0; k < outputs.size(); ++k) {
          const Numbers exact = precise.rounded_output(k);
          for (const Numbers& got : {outputs[k].values(), doubles.rounded_output(k)}) {
            REQUIRE(got.size() == exact.size());
            for (size_t i = 0; i < got.size(); ++i) worst += std::abs(got[i] - exact[i]);
          }
        }
        REQUIRE(worst < 1e-10);
      }
    }
  }
}

TEST_CASE("the f64 reference agrees with MPFR on every instruction set") {
  const Numbers points{0,  -0.0, 1e-40, -1e-9, 0.3,  -0.99, 1,    2.5,      -7,        21.5,
                       26, -26,  88,    700,   -700, 1e10,  3e38, HUGE_VAL, -HUGE_VAL, NAN};
  const std::vector inputs{Tensor::of(DType::f64, {std::ssize(points)}, points)};
  const TensorType type{DType::f64, {std::ssize(points)}};
  const Isa before = active_isa();
  for (const Op* op : ops().listed()) {
    if (!op->is_primitive() || op->form != Form::elementwise || op->inputs.size() != 1) continue;
    const auto graph = lowered(ops(), graph_of(ops(), *op, {&type, 1}));
    Reference precise(graph, 128);
    precise.run(inputs);
    const Numbers exact = precise.rounded_output(0);
    for (const Isa isa : supported_isas()) {
      use_isa(isa);
      Reference doubles(graph, double_bits);
      doubles.run(inputs);
      const Numbers got = doubles.rounded_output(0);
      for (size_t i = 0; i < points.size(); ++i) {
        INFO(op->name << " at " << points[i] << " on " << name_of(isa) << ": " << got[i] << " against "
                      << exact[i]);
        CHECK((got[i] == exact[i] || (std::isnan(got[i]) && std::isnan(exact[i])) ||
               std::abs(got[i] / exact[i] - 1) < 1e-14));
      }
    }
  }
  use_isa(before);
}

TEST_CASE("an executable refuses tensors that do not fit") {
  const TensorType type{DType::f32, {Dim::symbol("n")}};
  const auto relu =
      prepare(ops(), graph_of(ops(), ops().at("relu"), {&type, 1}), Executor(Via::fused, Device::cpu));
  CHECK_THROWS_WITH(
      relu->run(std::vector{Tensor::empty(DType::f32, {4})}, std::vector{Tensor::empty(DType::f32, {3})}),
      "an output is f32[3] on cpu, but must be f32[4] on cpu");
  CHECK_THROWS_WITH(
      relu->run(std::vector{Tensor::empty(DType::f64, {4})}, std::vector{Tensor::empty(DType::f32, {4})}),
      mentions("x is f64[4]"));
}

TEST_CASE("every way of evaluating gives the limits at the ends of the line") {
  const std::optional<Via> via =
      GENERATE(std::optional(Via::fused), std::optional(Via::decomposed), std::optional<Via>());
  const auto at = [&](const char* op, double x, int order = 0) {
    return evaluate(ops(), ops().at(op), {DType::f32, via, order}, {&x, 1})[0];
  };
  for (const char* op : {"swish", "mish", "gelu", "hardswish"}) {
    INFO(op);
    CHECK((at(op, -HUGE_VAL) == 0 && std::signbit(at(op, -HUGE_VAL))));
    CHECK(at(op, HUGE_VAL) == HUGE_VAL);
    CHECK(at(op, 0x1p127) == 0x1p127);
    CHECK(at(op, 0x1p127, 1) == 1);
    CHECK(at(op, -0x1p127, 2) == 0);
    CHECK(std::isnan(at(op, NAN)));
  }
  CHECK(std::isnan(at("gelu", NAN, 2)));
  CHECK(std::abs(at("i0", 91.5) / 2.28034e38 - 1) < 1e-2);
  CHECK(at("softplus", 0, 2) == 0.25);
  CHECK(std::abs(at("expm1", -36, 1) / std::exp(-36) - 1) < 1e-6);
}
