// The reductions, the scans, and the indexing and shape ops: known values, symbolic sizes and bad input.
#include <cmath>
#include <numeric>
#include <set>

#include "prim/backends/executor.h"
#include "prim/backends/reference/reference.h"
#include "prim/composite_rules/composites.h"
#include "prim/primitives/axes.h"
#include "prim/vjp/derivatives.h"
#include "prim/vjp/reverse.h"
#include "tests/catch.h"

namespace prim {
namespace {

using Numbers = std::vector<double>;
using Tensors = std::vector<Tensor>;
constexpr double inf = HUGE_VAL;

Tensor of(const Numbers& values, DType dtype = DType::f32) {
  return Tensor::of(dtype, {std::ssize(values)}, values);
}
Tensor at(const Numbers& values) { return of(values, DType::i64); }

Tensor counting(const Extents& sizes, DType dtype = DType::f32) {
  Numbers values(element_count(sizes));
  std::iota(values.begin(), values.end(), 1.0);
  return Tensor::of(dtype, sizes, values);
}

// With `symbolic`, each size above 1 is a symbol, and equal sizes are one.
Graph graph_for(const Op& op, const Tensors& inputs, const Attributes& attributes, bool symbolic,
                int order = 0) {
  std::vector<TensorType> types;
  for (const Tensor& input : inputs) {
    Dims dims;
    for (const int64_t size : input.sizes)
      dims.push_back(symbolic && size > 1 ? Dim::symbol(fmt::format("n{}", size)) : size);
    types.push_back({input.dtype, Shape(dims)});
  }
  return derivative_of(builtin_catalogue(), op, types, attributes, order);
}

// Each result as text, so that a NaN equals itself.
std::string run(const Graph& graph, const Tensors& inputs) {
  std::vector<Extents> sizes;
  for (const Tensor& input : inputs) sizes.push_back(input.sizes);
  Tensors outputs;
  for (const Extents& shape : output_sizes(graph, sizes))
    outputs.push_back(Tensor::empty(graph.types[graph.outputs[outputs.size()]].dtype, shape));
  prepare(builtin_catalogue(), graph, Executor(Via::decomposed, Device::cpu))->run(inputs, outputs);
  std::string text;
  for (const Tensor& output : outputs) {
    text += (text.empty() ? "" : "; ") + to_string(output.sizes) + ":";
    for (const double value : output.values())
      text += fmt::format(" {:.4g}", std::isnan(value) ? NAN : value + 0.0);
  }
  return text;
}

std::string result(std::string_view op, const Tensors& inputs, const Attributes& attributes = {},
                   bool symbolic = false) {
  return run(graph_for(builtin_catalogue().at(op), inputs, attributes, symbolic), inputs);
}

// Of the sum of the first result.
std::string gradient(std::string_view op, Tensors inputs, const Attributes& attributes = {}) {
  const Graph graph = graph_for(builtin_catalogue().at(op), inputs, attributes, false, 1);
  const Extents sizes = graph.types[graph.inputs.back()].shape.evaluate({});
  inputs.push_back(Tensor::of(DType::f32, sizes, Numbers(element_count(sizes), 1)));
  return run(graph, inputs);
}

}  // namespace

TEST_CASE("reductions and scans have PyTorch's values, at ties and special values too", "[arrays]") {
  const Tensor tied = of({2, 5, 1, 5, 1});
  CHECK(result("max", {tied}, {{"dim", 0}}) == "scalar: 5; scalar: 1");
  CHECK(result("min", {of({2, NAN, 1, NAN})}, {{"dim", 0}, {"keepdim", true}}) == "1: nan; 1: 1");
  CHECK(result("amin", {of({-128, 127}, DType::i8)}) == "scalar: -128");
  CHECK(result("argmin", {of({3, 0, 255}, DType::u8)}) == "scalar: 1");
  CHECK(result("sort", {of({1, NAN, 3, 1})}, {{"descending", true}}) == "4: nan 3 1 1; 4: 1 2 0 3");
  CHECK(result("median", {of({4, 1, 3, 2})}) == "scalar: 2; scalar: 3");
  CHECK(result("kthvalue", {tied}, {{"k", 3}}) == "scalar: 2; scalar: 0");
  CHECK(result("cummax", {tied}) == "5: 2 5 5 5 5; 5: 0 1 1 3 3");
  CHECK(result("cumsum", {of({100, 100}, DType::i8)}) == "2: 100 200");
  CHECK(result("logcumsumexp", {of({-inf, 1000, 1000, inf, 0})}) == "5: -inf 1000 1001 inf inf");
  CHECK(result("var_mean", {of({1, 2, 6})}) == "scalar: 7; scalar: 3");
  CHECK(result("vector_norm", {of({3e30, -4e30})}) == "scalar: 5e+30");
  CHECK(result("p_norm", {of({3, 0, -4})}, {{"p", 0}}) == "scalar: 2");
  CHECK(result("vector_norm", {of({3, -4})}, {{"ord", -inf}}) == "scalar: 3");
  CHECK(result("nanmean", {of({1, NAN, 4})}) == "scalar: 2.5");
  CHECK(result("prod", {of({})}) == "scalar: 1");
  CHECK(result("all", {of({})}) == "scalar: 1");
  CHECK(result("diff", {of({1, 4, 9, 16})}, {{"n", 2}}) == "2: 2 2");

  CHECK(gradient("max", {tied}, {{"dim", 0}}) == "5: 0 1 0 0 0");
  CHECK(gradient("max", {tied}) == "5: 0 0.5 0 0.5 0");
  CHECK(gradient("cummin", {tied}) == "5: 2 0 2 0 1");
  CHECK(gradient("prod", {of({2, 0, 3})}) == "3: 0 6 0");
  CHECK(gradient("std", {of({7.3, 7.3, 7.3})}) == "3: 0 0 0");
  CHECK(gradient("vector_norm", {of({0, 0})}, {{"ord", 1.5}}) == "2: 0 0");
  CHECK(gradient("logcumsumexp", {of({-inf, 0, -inf})}) == "3: 0 2 0");
}

TEST_CASE("indexing ops have PyTorch's values", "[arrays]") {
  const Tensor x = of({10, 20, 30});
  const Tensor matrix = counting({2, 3});
  CHECK(result("scatter", {x, at({2, 0, 2}), of({1, 2, 3})}) == "3: 2 20 3");
  CHECK(result("scatter_reduce", {x, at({0, 0, 2}), of({inf, 2, 3})}, {{"reduce", "prod"}}) ==
        "3: inf 20 90");
  CHECK(result("scatter_reduce", {x, at({0, 0}), of({1, 2})},
               {{"reduce", "amax"}, {"include_self", false}}) == "3: 2 20 30");
  CHECK(result("scatter_reduce", {at({-1}), at({0}), at({-2})}, {{"reduce", "mean"}}) == "1: -2");
  CHECK(result("index_put", {matrix, of({7, 8}), at({1, -2}), at({0, 2})}) == "2x3: 1 2 8 7 5 6");
  CHECK(result("index_add", {x, at({1, 1}), of({1, 2})}, {{"alpha", 2}}) == "3: 10 26 30");
  CHECK(result("gather_nd", {matrix, at({1, -1})}) == "scalar: 6");
  CHECK(result("one_hot", {at({2, 0})}, {{"num_classes", 3}}) == "2x3: 0 0 1 1 0 0");
  CHECK(result("searchsorted", {of({1, 3, 3}), of({3, 0, NAN})}) == "3: 1 0 3");
  CHECK(result("searchsorted", {of({1, 3, 3}), of({3, 0, 1})}, {{"side", "right"}}) == "3: 3 0 1");

  CHECK(gradient("scatter_reduce", {x, at({0, 0, 1}), of({10, 10, 5})}, {{"reduce", "amax"}}) ==
        "3: 0.3333 1 1; 3: 0.3333 0.3333 0");
  CHECK(gradient("embedding", {at({1, 0, 1}), counting({2, 1})}, {{"padding_idx", 0}}) == "2x1: 0 2");
}

TEST_CASE("shape ops have PyTorch's values", "[arrays]") {
  const Tensor x = counting({3});
  const auto padded = [&](const char* mode) {
    return result("pad_nd", {x}, {{"pad", Axes{2, 1}}, {"mode", mode}});
  };
  CHECK(padded("constant") == "6: 0 0 1 2 3 0");
  CHECK(padded("reflect") == "6: 3 2 1 2 3 2");
  CHECK(padded("replicate") == "6: 1 1 1 2 3 3");
  CHECK(padded("circular") == "6: 2 3 1 2 3 1");
  CHECK(result("roll", {x}, {{"shifts", -4}}) == "3: 2 3 1");
  CHECK(result("tile", {x}, {{"dims", Axes{1, 2}}}) == "1x6: 1 2 3 1 2 3");
  CHECK(result("repeat_interleave", {x}, {{"repeats", 2}}) == "6: 1 1 2 2 3 3");
  CHECK(result("chunk", {counting({4})}, {{"chunks", 3}}) == "2: 1 2; 2: 3 4");
  CHECK(result("unfold_axis", {counting({5})}, {{"size", 2}, {"step", 2}}) == "2x2: 1 2 3 4");
  CHECK(result("meshgrid", {x, of({7, 8})}, {{"indexing", "xy"}}) == "2x3: 1 2 3 1 2 3; 2x3: 7 7 7 8 8 8");
  CHECK(result("diagonal", {counting({2, 3})}, {{"offset", -1}, {"dim1", 1}, {"dim2", 0}}) == "2: 2 6");
  CHECK(result("diag", {of({7, 8})}, {{"diagonal", -1}}) == "3x3: 0 0 0 7 0 0 0 8 0");
  CHECK(result("triu", {counting({2, 3})}, {{"diagonal", 1}}) == "2x3: 0 2 3 0 0 6");
  CHECK(result("pixel_shuffle", {counting({4, 1, 2})}, {{"upscale_factor", 2}}) == "1x2x4: 1 3 2 4 5 7 6 8");
  CHECK(result("pixel_unshuffle", {counting({1, 2, 4})}, {{"downscale_factor", 2}}) ==
        "4x1x2: 1 3 2 4 5 7 6 8");
}

TEST_CASE("each example gives the same results at symbolic sizes", "[arrays]") {
  Catalogue families;
  declare_reductions(families);
  declare_indexing(families);
  declare_shape_ops(families);
  // In these a size decides a rank or the number of results, or an attribute repeats a size as a number.
  const std::set<std::string> need_numbers{"gather_nd", "scatter_nd_add", "unbind", "split", "sum_to_size"};
  for (const Op* declared : families.listed()) {
    const Op& op = builtin_catalogue().at(declared->name);
    for (const Example& example : op.examples) {
      if (need_numbers.contains(op.name)) continue;
      Tensors inputs;
      for (const Extents& shape : example.shapes) {
        const bool is_index = op.input(inputs.size()).dtype.has_value();
        inputs.push_back(counting(shape, is_index ? DType::i64 : DType::f32));
        for (int64_t i = 0; is_index && i < inputs.back().count(); ++i)
          store_element(DType::i64, inputs.back().address(i), shape.empty() ? 0 : static_cast<double>(i % 2));
      }
      INFO(op.name << " " << to_string(example.attributes));
      CHECK(result(op.name, inputs, example.attributes, true) == result(op.name, inputs, example.attributes));
    }
  }
  const Attributes sections{{"split_size_or_sections", Axes{1, -1}}};
  CHECK(result("split", {counting({3})}, sections, true) == "1: 1; 2: 2 3");
}

TEST_CASE("a size that does not fit is refused when its symbol is bound", "[arrays]") {
  for (const int64_t size : {5, 7})
    CHECK_THROWS_AS(result("unflatten", {counting({size})}, {{"sizes", Axes{2, 3}}}, true), Error);
  CHECK_THROWS_AS(result("topk", {counting({3})}, {{"k", 4}}, true), Error);
  CHECK_THROWS_AS(result("narrow", {counting({3})}, {{"start", -4}}, true), Error);
}

TEST_CASE("a bad axis or shape is refused in the op's name", "[arrays]") {
  const Tensor x = counting({2, 3});
  for (const char* op :
       {"mean", "prod", "var", "argmax", "sort", "cumsum", "diff", "squeeze", "split", "select"})
    CHECK_THROWS_WITH(result(op, {x}, {{"dim", 2}}), mentions(fmt::format("{}: dim 2 is out of range", op)));
  CHECK_THROWS_WITH(result("amin", {x}, {{"dim", Axes{1, -1}}}), mentions("amin: dim -1 is named twice"));
  CHECK_THROWS_WITH(result("max", {of({})}), mentions("max: there is no element"));
  CHECK_THROWS_WITH(result("mean", {at({1})}), mentions("mean: x is i64"));
  CHECK_THROWS_WITH(result("take", {x, of({1})}), mentions("take: an index is f32"));
  CHECK_THROWS_WITH(result("stack", {x, of({1})}), mentions("stack: shapes"));
  CHECK_THROWS_WITH(result("index_fill", {at({1}), at({0})}, {{"value", 0.5}}),
                    mentions("index_fill: value is 0.5"));
  CHECK_THROWS_WITH(result("pad_nd", {x}, {{"pad", Axes{3, 0}}, {"mode", "reflect"}}),
                    mentions("pad_nd: reflect padding by 3"));
  CHECK_THROWS_WITH(result("unbind", {counting({5000})}), mentions("unbind: there would be 5000 results"));
}

TEST_CASE("an index out of range is refused, although the place that it adds up to exists", "[arrays]") {
  const Tensor x = counting({2, 3});
  CHECK_THROWS_WITH(result("gather_nd", {x, at({0, 3})}), mentions("index 3 is out of range for dim 1"));
  CHECK_THROWS_WITH(result("take", {x, at({-7})}), mentions("index -7 is out of range"));
  CHECK_THROWS_WITH(result("one_hot", {at({3})}, {{"num_classes", 3}}), mentions("index 3 is out of range"));
  CHECK_THROWS_WITH(result("index_fill", {x, at({2})}), mentions("index 2 is out of range"));
  for (const char* reduce : {"sum", "prod", "mean", "amax"}) {
    CHECK_THROWS_WITH(result("scatter_reduce", {of({1}), at({-1}), of({1})}, {{"reduce", reduce}}),
                      mentions("index -1 is out of range"));
  }
}

}  // namespace prim
