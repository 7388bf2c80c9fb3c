// Products, windows and attention: worked examples, symbolic sizes and refusals.
#include <cmath>
#include <numeric>

#include "prim/backends/executor.h"
#include "prim/backends/reference/reference.h"
#include "prim/vjp/derivatives.h"
#include "prim/vjp/reverse.h"
#include "tests/catch.h"

namespace prim {
namespace {

using Numbers = std::vector<double>;
using Integers = std::vector<int64_t>;
using Tensors = std::vector<Tensor>;
using namespace std::string_literals;

Tensor of(const Extents& sizes, const Numbers& values) { return Tensor::of(DType::f64, sizes, values); }

Tensor counting(const Extents& sizes, DType dtype = DType::f64) {
  Numbers values(element_count(sizes));
  std::iota(values.begin(), values.end(), 1.0);
  return Tensor::of(dtype, sizes, values);
}

// The op's first result; with `gradient`, the gradient of its sum of squares, halved, by the first input.
Graph graph_for(std::string_view op, const std::vector<TensorType>& types, const Attributes& attributes,
                bool gradient) {
  Builder builder(builtin_catalogue());
  Values inputs;
  for (const TensorType& type : types) inputs.push_back(builder.input("x", type));
  const Values y{builder.emit(builtin_catalogue().at(op), inputs, attributes)[0]};
  if (!gradient) return std::move(builder).finish(y);
  const Values dx{gradients(y, y, inputs)[0]};
  return std::move(builder).finish(dx);
}

Graph graph_for(std::string_view op, const Tensors& inputs, const Attributes& attributes,
                bool gradient = false) {
  std::vector<TensorType> types;
  for (const Tensor& input : inputs) types.push_back({input.dtype, Shape::of(input.sizes)});
  return graph_for(op, types, attributes, gradient);
}

Numbers executed(const Graph& graph, const Tensors& inputs, Via via = Via::decomposed) {
  std::vector<Extents> sizes;
  for (const Tensor& input : inputs) sizes.push_back(input.sizes);
  const Tensor output = Tensor::empty(graph.types[graph.outputs[0]].dtype, output_sizes(graph, sizes)[0]);
  prepare(builtin_catalogue(), graph, Executor(via, Device::cpu))->run(inputs, {&output, 1});
  return output.values();
}

void expect(std::string_view op, const Tensors& inputs, const Attributes& attributes, const Numbers& expected,
            bool gradient = false) {
  CAPTURE(op, to_string(attributes));
  for (const Via via : {Via::fused, Via::decomposed})
    CHECK(executed(graph_for(op, inputs, attributes, gradient), inputs, via) == expected);
}

TEST_CASE("products give their worked examples") {
  const Tensor a = counting({2, 2}), v = of({2}, {1, -1});
  expect("linear", {v, a, of({2}, {10, 20})}, {}, {9, 19});
  expect("addmm", {of({}, {NAN}), a, a}, {{"beta", 0.0}, {"alpha", 2.0}}, {14, 20, 30, 44});
  expect("mm", {counting({2, 2}, DType::i32), counting({2, 2}, DType::i32)}, {}, {7, 10, 15, 22});
  expect("kron", {v, a}, {}, {1, 2, -1, -2, 3, 4, -3, -4});
  expect("cross", {counting({3}), of({3}, {4, 5, 6})}, {}, {-3, 6, -3});
  expect("bilinear", {v, counting({2}), counting({1, 2, 2})}, {}, {-6});
  expect("tensordot", {a, v}, {{"dims_a", Integers{0}}, {"dims_b", Integers{0}}}, {-2, -2});
  expect("einsum", {a}, {{"equation", "ii"s}}, {5});
  expect("einsum", {a}, {{"equation", "aB"s}}, {1, 3, 2, 4});
  expect("einsum", {a, v, v}, {{"equation", "...i, i, j -> j..."s}}, {-1, -1, 1, 1});
}

TEST_CASE("windows give their worked examples") {
  const Tensor line = counting({1, 1, 4}), taps = of({1, 1, 2}, {10, 1});
  expect("conv1d", {line, taps}, {{"padding_algorithm", "same"s}}, {12, 23, 34, 40});
  expect("conv1d", {line, taps}, {{"padding_algorithm", "same_lower"s}}, {1, 12, 23, 34});
  expect("conv1d", {line, taps},
         {{"padding", Integers{2, 0}}, {"dilation", Integers{2}}, {"stride", Integers{3}}}, {1, 24});
  expect("conv_transpose1d", {counting({1, 1, 2}), taps},
         {{"stride", Integers{3}}, {"padding", Integers{1, 0}}, {"output_padding", Integers{1}}},
         {1, 0, 20, 2, 0});
  Attributes overhanging{
      {"kernel_size", Integers{4}}, {"stride", Integers{3}}, {"padding", Integers{1}}, {"ceil_mode", true}};
  expect("avg_pool1d", {line}, overhanging, {1.5, 7.0 / 3});
  overhanging.set("count_include_pad", false);
  expect("avg_pool1d", {line}, overhanging, {2, 3.5});
  expect("adaptive_avg_pool1d", {counting({1, 5})}, {{"output_size", Integers{3}}}, {1.5, 3, 4.5});
  expect("fold", {counting({2, 2})}, {{"output_size", Integers{1, 3}}, {"kernel_size", Integers{1, 2}}},
         {1, 5, 4});
  expect("interpolate", {counting({1, 1, 2})}, {{"scale_factor", 2.0}, {"mode", "linear"s}},
         {1, 1.25, 1.75, 2});
  expect("interpolate", {counting({1, 1, 5})}, {{"scale_factor", 0.6}}, {1, 2, 4});
}

TEST_CASE("a pool's gradient goes to the first of its maxima") {
  expect("max_pool2d", {of({1, 2, 2}, {1, 3, 3, 3})}, {}, {0, 3, 0, 0}, true);
  expect("max_pool1d", {of({1, 1}, {-HUGE_VAL})}, {{"kernel_size", Integers{3}}, {"padding", Integers{1}}},
         {-HUGE_VAL}, true);
}

TEST_CASE("attention gives zeros, and no gradient, for a row that sees no key") {
  const Tensor zeros = of({2, 1}, {0, 0}), value = of({2, 1}, {2, 6});
  expect("sdpa", {zeros, zeros, value}, {{"is_causal", true}}, {2, 4});
  for (const Tensor& mask : {Tensor::of(DType::boolean, {2, 1}, Numbers{0, 1}), of({2, 1}, {-HUGE_VAL, 0})}) {
    expect("sdpa", {zeros, zeros, value, mask}, {}, {0, 4});
    expect("sdpa", {zeros, counting({2, 1}), value, mask}, {}, {0, 4}, true);
  }
  expect("rope", {counting({5}), of({2}, {0, 1}), of({2}, {1, 0})}, {}, {-3, 2, 1, 4, 5});
  expect("rope", {counting({4}), of({2}, {0, 1}), of({2}, {1, 0})}, {{"interleaved", true}}, {-2, 1, 3, 4});
}

TEST_CASE("a seed gives every backend one mask, whose elements are independent") {
  constexpr int count = 1 << 14;
  const Tensors ones{of({}, {0.75}).broadcast_to({count})};
  const auto graph = [&](int64_t seed) { return graph_for("dropout", ones, {{"p", 0.25}, {"seed", seed}}); };
  const Numbers mask = executed(graph(0), ones), next = executed(graph(1), ones);
  Reference reference(lowered(builtin_catalogue(), graph(0)), double_bits);
  reference.run(Tensors{of({count}, Numbers(count, 0.75))});
  CHECK(reference.rounded_output(0) == mask);
  const auto share_in_both = [&](const Numbers& other, int shift) {
    double both = 0;
    for (int i = 0; i < count; ++i) both += mask[i] * other[(i + shift) % count];
    return both / count;
  };
  const double four_deviations = 4 * 0.7 / std::sqrt(count);
  CHECK(std::abs(share_in_both(mask, 0) - 0.75) < four_deviations);
  CHECK(std::abs(share_in_both(next, 0) - 0.5625) < four_deviations);
  for (const int shift : {1, 2, 3, 64, 1024})
    CHECK(std::abs(share_in_both(mask, shift) - 0.5625) < four_deviations);
}

TEST_CASE("one graph serves every batch, length and image size") {
  const Dim b = Dim::symbol("b"), h = Dim::symbol("h"), w = Dim::symbol("w");
  const Shape images{b, 2, h, w};
  const Attributes strided{{"stride", Integers{2}}, {"padding", Integers{1}}};
  const Attributes rounded_up{
      {"kernel_size", Integers{3}}, {"stride", Integers{3}}, {"padding", Integers{1}}, {"ceil_mode", true}};
  const std::vector<std::tuple<std::string, std::vector<Shape>, Attributes>> cases{
      {"linear", {{b, h, w}, {3, w}, {3}}, {}},
      {"broadcast_matmul", {{b, 1, h, w}, {2, w, h}}, {}},
      {"einsum", {{b, h, h}, {h, w}}, {{"equation", "bii,ij"s}}},
      {"kron", {{h, w}, {b}}, {}},
      {"conv2d",
       {images, {4, 1, 3, 3}, {4}},
       {{"stride", Integers{2}}, {"groups", int64_t{2}}, {"padding_algorithm", "same"s}}},
      {"conv_transpose2d", {images, {2, 1, 3, 3}}, strided},
      {"max_pool2d", {images}, rounded_up},
      {"avg_pool2d", {images}, rounded_up},
      {"lp_pool2d", {images}, {{"ceil_mode", true}}},
      {"adaptive_avg_pool2d", {images}, {{"output_size", Integers{1, 4}}}},
      {"adaptive_max_pool2d", {images}, {{"output_size", Integers{3, -1}}}},
      {"unfold", {images}, strided},
      {"interpolate", {images}, {{"scale_factor", 1.5}, {"mode", "bilinear"s}, {"align_corners", true}}},
      {"interpolate", {images}, {{"size", Integers{5}}}},
      {"sdpa",
       {{b, 4, h, 2}, {b, 2, w, 2}, {b, 2, w, 3}, {h, w}},
       {{"is_causal", true}, {"enable_gqa", true}}},
      {"rope", {{b, h, 4}, {h, 2}, {h, 2}}, {}},
      {"dropout", {images}, {{"seed", int64_t{3}}}}};
  for (const auto& [op, shapes, attributes] : cases) {
    std::vector<TensorType> types;
    for (const Shape& shape : shapes) types.push_back({DType::f64, shape});
    for (const bool gradient : {false, true}) {
      const Graph symbolic = graph_for(op, types, attributes, gradient);
      for (const Bindings& sizes :
           {Bindings{{"b", 2}, {"h", 5}, {"w", 8}}, Bindings{{"b", 1}, {"h", 6}, {"w", 3}}}) {
        INFO(op << (gradient ? " backward" : "") << " at b = " << sizes.at("b"));
        Tensors inputs;
        for (const Shape& shape : shapes) inputs.push_back(counting(shape.evaluate(sizes)));
        CHECK(executed(symbolic, inputs, Via::fused) ==
              executed(graph_for(op, inputs, attributes, gradient), inputs, Via::fused));
      }
    }
  }
}

TEST_CASE("operands that do not fit are refused with the op's name and the cause") {
  const auto refused = [](const std::string& op, const std::vector<Extents>& shapes,
                          const Attributes& attributes, const std::string& cause) {
    Tensors inputs;
    for (const Extents& shape : shapes) inputs.push_back(counting(shape));
    CHECK_THROWS_WITH(graph_for(op, inputs, attributes), mentions(op + ": ") && mentions(cause));
  };
  refused("bmm", {{1, 2, 2}, {2, 2, 2}}, {}, "different numbers of matrices");
  refused("linear", {{2, 3}, {3, 2}}, {}, "[out, in]");
  refused("addmm", {{2, 2, 2}, {2, 2}, {2, 2}}, {}, "does not stretch");
  refused("einsum", {{2, 3}}, {{"equation", "ii"s}}, "not one size");
  refused("einsum", {{2, 3}}, {{"equation", "i"s}}, "do not fit shape");
  refused("einsum", {{2}}, {{"equation", "i->j"s}}, "subscript 'j'");
  refused("einsum", {{2}}, {{"equation", "..i"s}}, "only letters");
  refused("einsum", {{2}, {3}}, {{"equation", "i,i"s}}, "goes with an axis of 2");
  refused("tensordot", {{2, 2}, {2, 2}}, {{"dims_a", Integers{0, 0}}, {"dims_b", Integers{0, 1}}},
          "named twice");
  refused("cross", {{2}, {2}}, {}, "3 elements");
  refused("conv1d", {{1, 3, 4}, {2, 2, 1}}, {}, "for 3 channels");
  refused("conv1d", {{1, 1, 2}, {1, 1, 3}}, {}, "spans 3 elements");
  refused("conv1d", {{1, 1, 2}, {1, 1, 1}}, {{"stride", Integers{0}}}, "stride is");
  refused("conv_transpose1d", {{1, 1, 2}, {1, 1, 1}}, {{"output_padding", Integers{1}}}, "below the stride");
  refused("max_pool1d", {{1, 4}}, {{"padding", Integers{2}}}, "at most half");
  refused("fold", {{4, 3}}, {}, "channels * 4");
  refused("interpolate", {{1, 1, 2}}, {}, "one of size and scale_factor");
  refused("dropout", {{2}}, {}, "give a seed");
  refused("scaled_dot_product_attention", {{3, 1, 1}, {2, 1, 1}, {2, 1, 1}}, {{"enable_gqa", true}},
          "no multiple of 2");
}

}  // namespace
}  // namespace prim
