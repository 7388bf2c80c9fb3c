#include "prim/primitives/control_flow.h"

#include <cstdlib>

#include "prim/backends/compiler/compiler.h"
#include "prim/composite_rules/composites.h"
#include "prim/composite_rules/decompose.h"
#include "prim/ir/print.h"
#include "prim/ir/verify.h"
#include "prim/primitives/in_place.h"
#include "prim/vjp/reverse.h"
#include "tests/backends/random_graphs.h"

using namespace prim;
using namespace prim::test;

namespace {

const Catalogue& ops() { return builtin_catalogue(); }

Graph traced(std::initializer_list<TensorType> types, const Body& body) {
  Builder builder(ops());
  Values inputs;
  for (const TensorType& type : types)
    inputs.push_back(builder.input(fmt::format("x{}", inputs.size()), type));
  const Values results = body(inputs);
  return std::move(builder).finish(results);
}

Tensor number(double value) { return Tensor::of(DType::f64, {}, {&value, 1}); }

std::vector<Via> every_way() {
  std::vector ways{Via::fused, Via::decomposed};
  if (compiler_obstacle(Device::cpu).empty()) ways.push_back(Via::compiled);
  return ways;
}

// `turns` times; the count comes last among the carried values.
Values repeat(Value turns, Values carried, Values fixed, const Body& step) {
  const size_t count = carried.size();
  carried.push_back(turns);
  Values results = loop(
      carried, fixed, [&](const Values& in) { return in[count] > 0; },
      [&](Values in) {
        const Value left = in[count] - 1;
        in.erase(in.begin() + static_cast<ptrdiff_t>(count));
        Values next = step(in);
        next.push_back(left);
        return next;
      });
  results.pop_back();
  return results;
}

// Of square matrices, with views, and regions that give their operands back as they are.
class RandomProgram {
 public:
  explicit RandomProgram(uint64_t seed) : random_(seed) {}

  Values block(Values pool, size_t results, int depth) {
    const auto any = [&] {
      return pool[pool.size() - 1 -
                  random_.below(random_.below(3) == 0 ? std::ssize(pool)
                                                      : std::min<int64_t>(std::ssize(pool), 2))];
    };
    const auto some = [&] {
      Values chosen(1 + random_.below(3));
      std::ranges::generate(chosen, any);
      return chosen;
    };
    const Shape shape = pool[0].shape();
    for (int64_t left = random_.below(7); left > 0; --left) {
      const Value a = any(), b = any();
      Values made;
      switch (random_.below(depth > 0 ? 11 : 8)) {
        case 0: made = {tanh(a)}; break;
        case 1: made = {a * 0.5 - b}; break;
        case 2: made = {matrix_transpose(a)}; break;
        case 3: made = {reshape(-reshape(a, {shape.count()}), shape)}; break;
        case 4: made = {broadcast(slice(a, {1, 0}, {1, 1}, {1, shape[1]}), shape)}; break;
        case 5: made = {call("softmax", {a}) + b}; break;
        case 6: made = {random_.below(2) == 0 ? stop_gradient(a) : full_like(a, 2)}; break;
        case 7: made = {tanh(matmul(a, b))}; break;
        case 8:
        case 9: {
          const size_t count = 1 + random_.below(2);
          const Body branch = [&](const Values& in) { return block(in, count, depth - 1); };
          made = conditional(reshape(sum(a, {0, 1}), {}) > 0, some(), branch, branch);
          break;
        }
        default: {
          const Values carried = some();
          const Value turns = full(a.builder(), {DType::f64, {}}, static_cast<double>(random_.below(4)));
          made = repeat(turns, carried, some(),
                        [&](const Values& in) { return block(in, carried.size(), depth - 1); });
        }
      }
      pool.insert(pool.end(), made.begin(), made.end());
    }
    Values outputs(results);
    std::ranges::generate(outputs, any);
    return outputs;
  }

 private:
  RandomGraphs random_;
};

Graph random_program(uint64_t seed, int depth) {
  const TensorType type{DType::f64, {Dim::symbol("n"), Dim::symbol("n")}};
  return traced({type, type}, [&](const Values& in) { return RandomProgram(seed).block(in, 2, depth); });
}

std::vector<double> all_values(const std::vector<Tensor>& tensors) {
  std::vector<double> all;
  for (const Tensor& tensor : tensors) std::ranges::copy(tensor.values(), std::back_inserter(all));
  return all;
}

}  // namespace

TEST_CASE("a branch and its gradient take one side only") {
  const TensorType scalar{DType::f64, {}};
  const Graph graph = traced({scalar}, [](const Values& in) {
    return conditional(
        in[0] > 0, in, [](const Values& x) { return Values{sqrt(x[0]) * 3}; },
        [](const Values& x) { return Values{x[0] * x[0] + 1}; });
  });
  const Graph slope = differentiate(ops(), graph);
  verify(ops(), slope);
  for (const Via via : every_way()) {
    const auto backend = backend_for(via, Device::cpu);
    const auto forward = prepare(ops(), graph, *backend), backward = prepare(ops(), slope, *backend);
    CHECK(all_values(results_of(*forward, graph, {number(4)})) == std::vector{6.0});
    CHECK(all_values(results_of(*forward, graph, {number(-3)})) == std::vector{10.0});
    CHECK(all_values(results_of(*backward, slope, {number(4), number(2)})) == std::vector{1.5});
    CHECK(all_values(results_of(*backward, slope, {number(-3), number(2)})) == std::vector{-12.0});
  }
}

TEST_CASE("a loop has gradients to second order, at any number of turns") {
  const TensorType scalar{DType::f64, {}};
  // x * w^n
  const Graph graph = traced({scalar, scalar, scalar}, [](const Values& in) {
    return repeat(in[2], {in[0]}, {in[1]}, [](const Values& state) { return Values{state[0] * state[1]}; });
  });
  const Graph first = differentiate(ops(), graph, 2), second = differentiate(ops(), first, 2);
  verify(ops(), second);
  const double x = 3, w = 1.0078125;
  const auto close = [](double got, double expected) {
    return std::abs(got - expected) <= 1e-13 * std::abs(expected);
  };
  for (const Via via : every_way()) {
    const auto executable = prepare(ops(), first, *backend_for(via, Device::cpu));
    for (const double n : {0, 1, 2, 15, 16, 17, 81, 82, 300}) {
      const auto got =
          all_values(results_of(*executable, first, {number(x), number(w), number(n), number(1)}));
      INFO(name_of(via) << ", " << n << " turns");
      CHECK(close(got[0], std::pow(w, n)));
      CHECK(close(got[1], n * x * std::pow(w, n - 1)));
    }
  }
  const auto executable = prepare(ops(), second, Executor(Via::fused, Device::cpu));
  const auto got = all_values(
      results_of(*executable, second, {number(x), number(w), number(5), number(1), number(0), number(1)}));
  CHECK(close(got[0], 5 * std::pow(w, 4)));
  CHECK(close(got[1], 20 * x * std::pow(w, 3)));
}

TEST_CASE("regions that do not fit are refused by name") {
  const TensorType vector{DType::f32, {3}};
  const Body same = [](const Values& in) { return in; };
  const Body shorter = [](const Values& in) { return Values{sum(in[0], {0})}; };
  const auto mask = [](const Values& in) { return reshape(sum(in[0], {0}), {}) > 0; };
  CHECK_THROWS_WITH(
      traced({vector}, [&](const Values& in) { return conditional(mask(in), in, same, shorter); }),
      "if: one branch gives (f32[3]), but the other gives (f32[1])");
  CHECK_THROWS_WITH(
      traced({vector}, [&](const Values& in) { return conditional(in[0] > 0, in, same, same); }),
      mentions("if: the condition must be"));
  CHECK_THROWS_WITH(traced({vector}, [&](const Values& in) { return loop(in, {}, mask, shorter); }),
                    "while: the body gives (f32[1]), but the loop carries (f32[3])");
}

TEST_CASE("random programs give the same bits with and without the in-place pass, and keep their inputs") {
  const char* factor = std::getenv("PRIM_SEEDS");
  size_t saved = 0;
  for (uint64_t seed = 0; seed < 500 * (factor != nullptr ? std::stoul(factor) : 1); ++seed) {
    const Executor executor(seed % 2 == 0 ? Via::fused : Via::decomposed, Device::cpu);
    const Graph graph = decompose(ops(), random_program(seed, 3), executor.target());
    RandomGraphs random(seed);
    const std::vector inputs{random.ordinary_values(DType::f64, {3, 3}),
                             random.ordinary_values(DType::f64, {3, 3})};
    const std::vector<double> before = all_values(inputs);
    const auto plain = all_values(results_of(*in_order(graph, Device::cpu, find_kernel), graph, inputs));
    const auto executable = in_order(in_place(graph), Device::cpu, find_kernel);
    INFO("seed " << seed);
    for (int run = 0; run < 2; ++run) {
      const auto got = all_values(results_of(*executable, graph, inputs, &random));
      REQUIRE(std::memcmp(got.data(), plain.data(), plain.size() * sizeof(double)) == 0);
    }
    REQUIRE(all_values(inputs) == before);
    const std::vector sizes(2, Extents{64, 64});
    saved += peak_bytes(in_place(graph), sizes) < peak_bytes(graph, sizes);
  }
  CHECK(saved > 100);
}

TEST_CASE("random programs agree when compiled, and their gradients with finite differences") {
  for (uint64_t seed = 0; seed < 40; ++seed) {
    const Graph graph = random_program(seed, 2);
    RandomGraphs random(seed);
    std::vector<Tensor> inputs;
    for (int k = 0; k < 4; ++k)
      inputs.push_back(Tensor::of(DType::f64, {3, 3}, random.ordinary_values(DType::f64, {3, 3}).values()));
    const std::vector own(inputs.begin(), inputs.begin() + 2);
    const Executor executor(Via::fused, Device::cpu);
    const auto forward = prepare(ops(), graph, executor);
    const auto weighted = [&](Executable& executable) {
      const auto results = all_values(results_of(executable, graph, own)),
                 weights = all_values({inputs[2], inputs[3]});
      return std::inner_product(results.begin(), results.end(), weights.begin(), 0.0);
    };
    INFO("seed " << seed);
    CHECK(std::abs(weighted(*prepare(ops(), graph, *backend_for(every_way().back(), Device::cpu))) -
                   weighted(*forward)) < 1e-9);
    if (to_string(graph).find("stop_gradient") != std::string::npos) continue;
    const Graph slope = differentiate(ops(), graph);
    const double exact = results_of(*prepare(ops(), slope, executor), slope, inputs)[1].values()[4];
    double& element = static_cast<double*>(own[1].data)[4];
    element += 1e-6;
    const double above = weighted(*forward);
    element -= 2e-6;
    CHECK(std::abs((above - weighted(*forward)) / 2e-6 - exact) < 1e-6 * (1 + std::abs(exact)));
  }
}

TEST_CASE("a chain of 100 elementwise ops inside a branch peaks at two buffers") {
  const Graph graph = traced({{DType::f32, {Dim::symbol("n")}}, {DType::boolean, {}}}, [](const Values& in) {
    const Body chain = [](Values x) {
      for (int k = 0; k < 100; ++k) x[0] = k % 2 == 0 ? tanh(x[0]) : x[0] + 1;
      return x;
    };
    return conditional(in[1], {in[0]}, chain, [](const Values& x) { return x; });
  });
  const std::vector<Extents> sizes{{1000}, {}};
  CHECK(peak_bytes(graph, sizes) == 4 * 4000 + 1);
  CHECK(peak_bytes(in_place(graph), sizes) == 2 * 4000 + 1);
  CHECK_THAT(to_string(in_place(graph)), mentions("tanh_(&%"));
}
