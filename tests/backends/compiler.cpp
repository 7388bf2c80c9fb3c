#include "prim/backends/compiler/compiler.h"

#include <cstdlib>

#include "prim/backends/compiler/compile.h"
#include "prim/composite_rules/composites.h"
#include "prim/composite_rules/decompose.h"
#include "prim/kernels/cpu/machine.h"
#include "prim/vjp/reverse.h"
#include "tests/backends/random_graphs.h"

using namespace prim;
using namespace prim::test;

namespace {

bool has_llvm() {
  if (compiler_obstacle(Device::cpu).empty()) return true;
  CHECK_THROWS_WITH(Compiler(), mentions("LLVM"));
  return false;
}

uint64_t seed_count(uint64_t usual) {
  const char* factor = std::getenv("PRIM_SEEDS");
  return usual * (factor != nullptr ? std::stoul(factor) : 1);
}

void on_each_instruction_set(const std::function<void(uint64_t first_seed)>& test) {
  const Isa usual = active_isa();
  for (const Isa isa : supported_isas()) {
    use_isa(isa);
    INFO(name_of(isa));
    test(100000 * static_cast<uint64_t>(isa));
  }
  use_isa(usual);
}

Graph block(const std::function<Value(Value x, Value y, Value weight)>& function) {
  Builder builder(builtin_catalogue());
  const Dim rows = Dim::symbol("rows"), columns = Dim::symbol("columns");
  const Value x = builder.input("x", {DType::f32, {rows, columns}}), y = builder.input("y", x.type());
  const Value result = function(x, y, builder.input("weight", {DType::f32, {columns}}));
  return std::move(builder).finish(Values{result});
}

std::vector<std::string> kernels_of(const Graph& graph) {
  std::vector<std::string> names;
  for (const Node& node : fusion_plan(decompose(builtin_catalogue(), graph), Device::cpu).nodes) {
    if (needs_kernel(*node.op)) names.push_back(node.op->name);
  }
  return names;
}

Tensor filled(const Extents& sizes, double value) {
  return Tensor::of(DType::f32, sizes, std::vector(element_count(sizes), value));
}

Graph norm_block() {
  return block([](Value x, Value y, Value weight) { return swish(call("rms_norm", {x + y, weight})) * y; });
}

}  // namespace

TEST_CASE("compiling changes no bit of an elementwise graph, at NaN, infinities and zeros of either sign") {
  if (!has_llvm()) return;
  on_each_instruction_set([](uint64_t first) {
    for (uint64_t seed = first; seed < first + seed_count(24); ++seed)
      check_delicate_graph(Compiler(), seed, float_dtypes.at(seed % 4));
  });
}

TEST_CASE("random graphs give the reference's results when compiled, at any size and layout") {
  if (!has_llvm()) return;
  on_each_instruction_set([](uint64_t first) {
    for (uint64_t seed = first; seed < first + seed_count(12); ++seed) {
      check_structured_graph(Compiler(), seed, seed % 2 == 0 ? DType::f32 : DType::f64,
                             {{2, 3, 70}, {1, 1, 1}, {0, 2, 5}, {3, 2, 0}, {5, 7, 3}, {9, 8, 517}});
    }
  });
}

TEST_CASE("a residual, a norm and a gate are one kernel, and so are all their gradients") {
  const std::vector<std::string> one{"fusion"};
  CHECK(kernels_of(norm_block()) == one);
  CHECK(kernels_of(differentiate(builtin_catalogue(), norm_block())) == one);
}

TEST_CASE("a product parts two kernels, and work waits for the later") {
  const Graph graph = block([](Value x, Value y, Value weight) {
    return sigmoid(x) + matmul(matmul(tanh(y * weight), matrix_transpose(x)), x);
  });
  CHECK(kernels_of(graph) == std::vector<std::string>{"fusion", "matmul", "matmul", "fusion"});
}

TEST_CASE("constants are folded, and equal work is done once") {
  const Graph graph =
      block([](Value x, Value, Value) { return exp(x) * (sqrt(full_like(x, 4)) + 1) + exp(x); });
  const Graph plan = fusion_plan(graph, Device::cpu);
  std::vector<std::string> names;
  for (const Node& node : plan.nodes.at(0).regions.at(0)->nodes) names.push_back(node.op->name);
  CHECK(names == std::vector<std::string>{"exp", "constant", "mul", "add"});
}

TEST_CASE("a new size or scalar neither recompiles nor goes stale") {
  if (!has_llvm()) return;
  const auto leaky_relu_of_minus_one = [](double slope, int64_t count) {
    const TensorType type{DType::f64, {count}};
    const Catalogue& ops = builtin_catalogue();
    const Graph graph = graph_of(ops, ops.at("leaky_relu"), {&type, 1}, {{"negative_slope", slope}});
    const Tensor x = Tensor::of(DType::f64, {count}, std::vector(count, -1.0));
    return results_of(*prepare(ops, graph, Compiler()), graph, {x})[0].values().back();
  };
  CHECK(leaky_relu_of_minus_one(0.1, 5) == -0.1);
  const int64_t before = compiled_kernel_count();
  CHECK(leaky_relu_of_minus_one(0.3, 1000) == -0.3);
  CHECK(compiled_kernel_count() == before);
}

TEST_CASE("a compiled result does not depend on the number of threads, even where it is streamed") {
  if (!has_llvm()) return;
  const int usual = thread_count();
  const Graph map = block([](Value x, Value y, Value) { return sigmoid(x) * y; });
  for (const Graph& graph : {map, differentiate(builtin_catalogue(), norm_block())}) {
    RandomGraphs random(1);
    std::vector<Tensor> inputs;
    for (const ValueId id : graph.inputs)
      inputs.push_back(random.ordinary_values(
          DType::f32, graph.types[id].shape.evaluate({{"rows", 3101}, {"columns", 1031}})));
    std::vector<std::vector<Tensor>> results;
    for (const int threads : {1, 3}) {
      use_threads(threads);
      results.push_back(results_of(*prepare(builtin_catalogue(), graph, Compiler()), graph, inputs));
    }
    for (size_t k = 0; k < results[0].size(); ++k) CHECK((results[0][k].values() == results[1][k].values()));
  }
  use_threads(usual);
}

TEST_CASE("a streamed map writes whole rows after a thread has begun at the last row of a block") {
  if (!has_llvm()) return;
  Builder builder(builtin_catalogue());
  const Value x = builder.input("x", {DType::f32, {1551, 1, 1031}});
  const Value y = builder.input("y", {DType::f32, {2, 1031}});
  const Graph graph = std::move(builder).finish(Values{x * y + 1});
  const Tensor result = filled({1551, 2, 1031}, 0);
  const int usual = thread_count();
  use_threads(2);
  Compiler().compile(graph)->run(std::array{filled({1551, 1, 1031}, 2), filled({2, 1031}, 3)}, {&result, 1});
  use_threads(usual);
  CHECK(std::ranges::count(result.values(), 7) == result.count());
}

TEST_CASE("a long sum keeps its digits, along rows and down columns") {
  if (!has_llvm()) return;
  constexpr int64_t length = 1'000'003;
  on_each_instruction_set([](uint64_t) {
    for (const int64_t axis : {0, 1}) {
      const Extents sizes = axis == 0 ? Extents{length, 2} : Extents{2, length};
      Builder builder(builtin_catalogue());
      const Value x = builder.input("x", {DType::f32, Shape::of(sizes)});
      const Graph graph = std::move(builder).finish(Values{sum(abs(x), {axis}), amax(abs(x), {axis})});
      const Tensor input = filled(sizes, 0.1);
      store_element(DType::f32, input.address(0), 8);
      const auto results = results_of(*Compiler().compile(graph), graph, {input});
      CHECK(std::abs(results[0].values()[1] / (0.1 * length) - 1) < 5e-6);
      CHECK(results[1].values()[0] == 8);
    }
  });
}

TEST_CASE("a function of arrays is compiled with its gradients, to any order and at any size") {
  if (!has_llvm()) return;
  const Compiled cubes = compile([](Value x, Value weight) { return sum(x * x * x * weight, {-1}); });
  const Array x = Array::of({2, 2}, {1, 2, 3, 4}).require_gradient();
  const Array weight = Array::of({2}, {1, 10}).require_gradient();
  const Array y = cubes(x, weight);
  CHECK(y.values() == std::vector<double>{81, 667});
  const Arrays slopes = grad(y, {x, weight}, Array::full({2, 1}, 1));
  CHECK(slopes[0].values() == std::vector<double>{3, 120, 27, 480});
  CHECK(slopes[1].values() == std::vector<double>{28, 72});
  CHECK(grad(slopes[0], {x}, Array::full({2, 2}, 1))[0].values() == std::vector<double>{6, 120, 18, 240});

  const int64_t before = compiled_kernel_count();
  CHECK(cubes(Array::full({3, 100}, 2), Array::full({100}, 0.5)).values() == std::vector<double>(3, 400));
  CHECK(compiled_kernel_count() == before);

  const Compiled both = compile([](Value a) { return Values{a + 1, a * a}; });
  CHECK(both.call({&weight, 1})[1].values() == std::vector<double>{1, 100});
  CHECK_THROWS_WITH(both(weight), mentions("2 results"));
}

TEST_CASE("a power alone is right, whether or not the instruction set lets it be compiled") {
  if (!has_llvm()) return;
  on_each_instruction_set([](uint64_t /*first*/) {
    for (const DType dtype : float_dtypes) {
      const TensorType type{dtype, {2}};
      const Graph graph = graph_of(builtin_catalogue(), builtin_catalogue().at("exp2"), {&type, 1});
      const Tensor x = Tensor::of(dtype, {2}, std::vector{3.0, -1.0});
      CHECK(results_of(*prepare(builtin_catalogue(), graph, Compiler()), graph, {x})[0].values() ==
            std::vector{8.0, 0.5});
      const std::vector types{type, type};
      const Graph power = graph_of(builtin_catalogue(), builtin_catalogue().at("pow"), types);
      CHECK(results_of(*Compiler().compile(power), power, {x, x})[0].values() == std::vector{27.0, -1.0});
    }
  });
}
