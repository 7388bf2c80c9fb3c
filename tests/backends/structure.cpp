#include <cmath>
#include <numeric>

#include "prim/backends/executor.h"
#include "prim/backends/reference/reference.h"
#include "prim/kernels/cpu/machine.h"
#include "prim/primitives/value.h"
#include "prim/vjp/derivatives.h"
#include "prim/vjp/reverse.h"
#include "tests/catch.h"

namespace prim {
namespace {

using Numbers = std::vector<double>;

Tensor counting(const Extents& sizes) {
  Numbers values(element_count(sizes));
  std::iota(values.begin(), values.end(), 1.0);
  return Tensor::of(DType::f32, sizes, values);
}

Tensor indices(const Extents& sizes, const Numbers& values) { return Tensor::of(DType::i64, sizes, values); }

Graph graph_over(const std::vector<Tensor>& inputs, const Formula& formula) {
  Builder builder(builtin_catalogue());
  Values values;
  for (const Tensor& input : inputs)
    values.push_back(builder.input("x", {input.dtype, Shape::of(input.sizes)}));
  const Values results = formula(values, {});
  return std::move(builder).finish(results);
}

Numbers exact(const Graph& graph, const std::vector<Tensor>& inputs, int bits = double_bits) {
  Reference reference(lowered(builtin_catalogue(), graph), bits);
  reference.run(inputs);
  return reference.rounded_output(0);
}

Numbers executed(const Graph& graph, const std::vector<Tensor>& inputs) {
  std::vector<Extents> sizes;
  for (const Tensor& input : inputs) sizes.push_back(input.sizes);
  const Tensor output = Tensor::empty(graph.types[graph.outputs[0]].dtype, output_sizes(graph, sizes)[0]);
  prepare(builtin_catalogue(), graph, Executor(Via::fused, Device::cpu))->run(inputs, {&output, 1});
  return output.values();
}

void require_everywhere(const Graph& graph, const std::vector<Tensor>& inputs, const Numbers& expected) {
  const Isa before = active_isa();
  for (const Isa isa : supported_isas()) {
    use_isa(isa);
    CHECK(exact(graph, inputs) == expected);
    CHECK(executed(graph, inputs) == expected);
  }
  use_isa(before);
  CHECK(exact(graph, inputs, 128) == expected);
}

void require_result(const std::vector<Tensor>& inputs, const Formula& formula, const Numbers& expected) {
  require_everywhere(graph_over(inputs, formula), inputs, expected);
}

TEST_CASE("views, pads and iotas put each element in its place", "[structure]") {
  require_result({counting({2, 3})}, [](Value x) { return transpose(x, {-1, 0}); }, {1, 4, 2, 5, 3, 6});
  require_result({counting({2, 1, 2})}, [](Value x) { return transpose(x, {2, 0, 1}); }, {1, 3, 2, 4});
  require_result({counting({3, 4})}, [](Value x) { return slice(x, {1, 1}, {1, 2}, {2, 2}); },
                 {6, 8, 10, 12});
  require_result({counting({2})}, [](Value x) { return pad(x, {1}, {3}, {6}); }, {0, 1, 0, 0, 2, 0});
  require_result({counting({2, 1}), counting({2, 2})}, [](Value a, Value b) { return concat({a, b}, -1); },
                 {1, 1, 2, 2, 3, 4});
  require_result({counting({2, 3})}, [](Value x) { return x * iota(x.builder(), x.type(), 1); },
                 {0, 2, 6, 0, 5, 12});
}

TEST_CASE("gather and scatter_add follow the index", "[structure]") {
  const Tensor index = indices({2, 2}, {2, 2, 0, 1});
  require_result({counting({2, 3}), index}, [](Value x, Value i) { return gather(x, 1, i); }, {3, 3, 4, 5});
  require_result({counting({3, 2}), index}, [](Value x, Value i) { return gather(x, 0, i); }, {5, 6, 1, 4});
  require_result({counting({2, 3}), index, counting({2, 2})},
                 [](Value x, Value i, Value source) { return scatter_add(x, 1, i, source); },
                 {1, 2, 6, 7, 9, 6});
}

TEST_CASE("an index out of range is NaN in the reference, and refused by the kernel", "[structure]") {
  const std::vector<Tensor> inputs{counting({3}), indices({2}, {3, 1})};
  const Graph graph = graph_over(inputs, [](Value x, Value i) { return gather(x, 0, i); });
  for (const int bits : {double_bits, 128}) {
    CHECK(std::isnan(exact(graph, inputs, bits)[0]));
    CHECK(exact(graph, inputs, bits)[1] == 2);
  }
  CHECK_THROWS_WITH(executed(graph, inputs), mentions("index 3 is out of range"));
}

TEST_CASE("matmul is right across the edges of its blocks", "[structure]") {
  constexpr int64_t batches = 2, rows = 7, depth = 261, columns = 19;
  Numbers a(batches * rows * depth), b(batches * depth * columns), expected(batches * rows * columns);
  for (size_t i = 0; i < a.size(); ++i) a[i] = static_cast<double>(i * i % 11) - 5;
  for (size_t i = 0; i < b.size(); ++i) b[i] = static_cast<double>(i * i % 13) - 6;
  for (int64_t i = 0; i < std::ssize(expected); ++i) {
    for (int64_t k = 0; k < depth; ++k)
      expected[i] += a[i / columns * depth + k] * b[(i / columns / rows * depth + k) * columns + i % columns];
  }
  for (const DType dtype : {DType::f32, DType::f64}) {
    require_result(
        {Tensor::of(dtype, {batches, rows, depth}, a), Tensor::of(dtype, {batches, depth, columns}, b)},
        [](Value x, Value y) { return matmul(x, y); }, expected);
  }
  require_result({counting({2, 2})}, [](Value x) { return matmul(x, full_like(x, 1)); }, {3, 3, 7, 7});
}

TEST_CASE("the reference does integer arithmetic", "[structure]") {
  const std::vector<Tensor> inputs{indices({3}, {7, -7, 2})};
  const Graph graph = graph_over(inputs, [](Value i) { return where(i < 5, i / 2, i * 3 - 1); });
  for (const int bits : {double_bits, 128}) CHECK(exact(graph, inputs, bits) == Numbers{20, -3, 1});
}

TEST_CASE("a concatenation of symbolic lengths has a gradient at any of them", "[structure]") {
  Builder builder(builtin_catalogue());
  const Value a = builder.input("a", {DType::f32, {Dim::symbol("n")}});
  const Value b = builder.input("b", {DType::f32, {Dim::symbol("m")}});
  const Value joined = concat({b, a}, 0);
  CHECK(joined.shape() == Shape{Dim::symbol("n") + Dim::symbol("m")});
  const Graph gradient = differentiate(builtin_catalogue(), std::move(builder).finish({&joined, 1}), 1);
  require_everywhere(gradient, {counting({2}), counting({3}), counting({5})}, {4, 5});
}

TEST_CASE("operands that do not fit are refused by name", "[structure]") {
  const std::vector<Tensor> x{counting({2, 3})};
  CHECK_THROWS_WITH(graph_over(x, [](Value v) { return matmul(v, v); }), mentions("matmul: a is"));
  CHECK_THROWS_WITH(graph_over(x, [](Value v) { return transpose(v, {0, 0}); }), mentions("each axis"));
  CHECK_THROWS_WITH(graph_over(x, [](Value v) { return slice(v, {0, 1}, {1, 2}, {2, 2}); }),
                    mentions("do not fit"));
  CHECK_THROWS_WITH(graph_over(x, [](Value v) { return gather(v, 0, v); }), mentions("must be i64"));
}

}  // namespace
}  // namespace prim
