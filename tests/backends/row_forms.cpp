// The forms of the row ops and the losses that the checker's rows and examples do not reach.
#include <cmath>
#include <random>

#include "prim/backends/executor.h"
#include "prim/composite_rules/decompose.h"
#include "prim/vjp/derivatives.h"
#include "prim/vjp/reverse.h"
#include "tests/catch.h"

using namespace prim;

namespace {

using Tensors = std::vector<Tensor>;
using List = std::vector<int64_t>;
using Numbers = std::vector<double>;

Tensor drawn(const Extents& sizes, unsigned seed) {
  std::minstd_rand engine(seed + 1);
  std::normal_distribution<double> normal;
  Numbers values(element_count(sizes));
  for (double& value : values) value = normal(engine);
  return Tensor::of(DType::f64, sizes, values);
}

Tensor tensor(const Extents& sizes, const Numbers& values, DType dtype = DType::f64) {
  return Tensor::of(dtype, sizes, values);
}

// The op's results or gradients, one after another. Every size but 1 is a symbol, and cotangents are drawn.
Numbers run(Via via, std::string_view op, Tensors inputs, const Attributes& attributes, int order = 0) {
  const Catalogue& ops = builtin_catalogue();
  std::vector<TensorType> types;
  Bindings bindings;
  for (const Tensor& input : inputs) {
    std::vector<Dim> dims;
    for (const int64_t size : input.sizes) {
      dims.push_back(size == 1 ? Dim(1) : Dim::symbol(fmt::format("n{}", size)));
      bindings[fmt::format("n{}", size)] = size;
    }
    types.push_back({input.dtype, Shape(dims)});
  }
  const Graph graph = derivative_of(ops, ops.at(op), types, attributes, order);
  while (inputs.size() < graph.inputs.size())
    inputs.push_back(drawn(graph.types[graph.inputs[inputs.size()]].shape.evaluate(bindings), inputs.size()));
  Tensors outputs;
  for (const ValueId id : graph.outputs)
    outputs.push_back(Tensor::empty(graph.types[id].dtype, graph.types[id].shape.evaluate(bindings)));
  prepare(ops, graph, Executor(via, Device::cpu))->run(inputs, outputs);
  Numbers all;
  for (const Tensor& output : outputs) std::ranges::copy(output.values(), std::back_inserter(all));
  return all;
}

void check_near(const Numbers& got, const Numbers& expected) {
  REQUIRE(got.size() == expected.size());
  for (size_t i = 0; i < got.size(); ++i) {
    CAPTURE(i, got[i], expected[i]);
    CHECK(std::abs(got[i] - expected[i]) < 1e-12 * (1 + std::abs(expected[i])));
  }
}

}  // namespace

TEST_CASE("a row kernel agrees with its rule over several axes, in any layout, and on a scalar") {
  Tensor transposed = drawn({2, 3, 5}, 0), weight = drawn({3, 5}, 1);
  transposed.strides = {1, 2, 6};
  weight.strides = {1, 3};
  const Attributes two_axes{{"normalized_shape", List{3, -1}}};
  for (const Tensor& x : {drawn({2, 3, 5}, 0), transposed}) {
    const std::tuple<std::string_view, Tensors, Attributes> calls[] = {
        {"layer_norm", {x, weight, drawn({3, 5}, 2)}, two_axes},
        {"layer_norm", {x}, {{"normalized_shape", List{2, 3, 5}}}},
        {"rms_norm", {x, weight}, two_axes},
        {"logsumexp", {x}, {{"dim", List{0, -1}}}},
        {"logsumexp", {x}, {{"dim", List{}}, {"keepdim", true}}},
        {"logsumexp", {drawn({}, 0)}, {}},
        {"log_softmax", {drawn({}, 0)}, {{"dim", int64_t{0}}}}};
    for (const auto& [op, inputs, attributes] : calls) {
      for (const int order : {0, 1}) {
        CAPTURE(op, to_string(attributes), order);
        check_near(run(Via::fused, op, inputs, attributes, order),
                   run(Via::decomposed, op, inputs, attributes, order));
      }
    }
  }
}

TEST_CASE("group_norm takes a symbolic number of channels, and refuses one that its groups do not divide") {
  const Attributes pairs{{"num_groups", int64_t{2}}, {"eps", 0.0}};
  check_near(run(Via::fused, "group_norm", {tensor({1, 4}, {1, 3, 9, 5})}, pairs), {-1, 1, 1, -1});
  CHECK_THROWS_AS(run(Via::fused, "group_norm", {drawn({1, 5}, 0)}, pairs), Error);
}

TEST_CASE("cross_entropy gives the same for a label as for its one-hot probabilities") {
  const Tensor x = drawn({2, 3}, 0), weight = tensor({3}, {0.5, 2, 3});
  const Attributes attributes{{"label_smoothing", 0.25}, {"reduction", std::string("none")}};
  check_near(run(Via::fused, "cross_entropy", {x, tensor({2, 3}, {0, 0, 1, 1, 0, 0}), weight}, attributes),
             run(Via::fused, "cross_entropy", {x, tensor({2}, {2, 0}, DType::i32), weight}, attributes));
  const Tensors masked{tensor({3}, {1, -HUGE_VAL, 1}), tensor({3}, {0.5, 0, 0.5})};
  check_near(run(Via::fused, "cross_entropy", masked, {}), {std::log(2.0)});
}

TEST_CASE("what an ignored row holds reaches neither cross_entropy nor its gradients") {
  const Tensor labels = tensor({2}, {-100, 1}, DType::i64);
  for (const Via via : {Via::fused, Via::decomposed}) {
    for (const int order : {0, 1, 2, 3}) {
      const auto with = [&](double filler) {
        const Tensor x = tensor({2, 3}, {filler, filler, filler, 1, 2, 4});
        return run(via, "cross_entropy", {x, labels}, {{"label_smoothing", 0.1}}, order);
      };
      check_near(with(NAN), with(0));
      check_near(with(-HUGE_VAL), with(0));
    }
  }
}

TEST_CASE("the norms and losses name what does not fit") {
  const Tensor x = drawn({2, 3}, 0);
  const auto refused = [](std::string_view op, const Tensors& inputs, const Attributes& attributes = {}) {
    return run(Via::fused, op, inputs, attributes);
  };
  CHECK_THROWS_WITH(refused("cross_entropy", {x, drawn({2}, 0)}), mentions("cross_entropy: target is f64"));
  CHECK_THROWS_WITH(refused("nll_loss", {x, tensor({3}, {0, 0, 0}, DType::i64)}),
                    mentions("nll_loss: target has shape"));
  CHECK_THROWS_WITH(refused("binary_cross_entropy", {x, drawn({3}, 0)}),
                    mentions("binary_cross_entropy: target has shape"));
  CHECK_THROWS_WITH(refused("batch_norm", {x}),
                    mentions("batch_norm: running_mean and running_var are needed"));
  CHECK_THROWS_WITH(refused("instance_norm", {x}), mentions("instance_norm: x has shape"));
  CHECK_THROWS_WITH(refused("logsumexp", {x}, {{"dim", List{1, -1}}}),
                    mentions("logsumexp: dim names axis 1 twice"));
  CHECK_THROWS_WITH(refused("layer_norm", {x, drawn({3}, 0)}, {{"normalized_shape", List{2, 3}}}),
                    mentions("layer_norm: weight has shape"));
}
