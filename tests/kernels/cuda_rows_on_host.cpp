// The GPU's row and reduction code, run on the host and compared with the CPU's kernels. No GPU is involved.
#include "prim/kernels/cuda/rows.h"
#include "prim/kernels/ops/norms.h"
#include "prim/kernels/ops/softmaxes.h"
#include "tests/kernels/host_queue.h"

namespace prim::kernel_tests {
namespace {

// 'x' has the full shape, 'w' is as long as a row, 'r' has a number for each row, and 't' a label.
Tensors operands(std::string_view kinds, DType dtype, const Extents& sizes, Layout layout) {
  Extents rows = sizes;
  rows.pop_back();
  Tensors tensors;
  for (const char kind : kinds) {
    const Extents own = kind == 'x' ? sizes : (kind == 'w' ? Extents{sizes.back()} : rows);
    const std::uniform_int_distribution<int64_t> label(-1, sizes.back() - 1);
    tensors.push_back(kind == 't' ? random(DType::i64, own, layout, 1, label)
                                  : random(dtype, own, layout, tensors.size()));
  }
  return tensors;
}

const Attributes row_attributes{{"dim", int64_t{-1}}, {"eps", 1e-5}, {"ignore_index", int64_t{-1}}};

// `got` gives the outputs' shapes and layouts.
template <class Op, bool backward>
void check_rows(const Tensors& inputs, const Tensors& got, const Attributes& attributes = row_attributes,
                int64_t summing_threads = 1 << 17) {
  const std::string name = Op::name + std::string(backward ? "_backward" : "");
  const Tensor& x = inputs[0];
  CAPTURE(name, inputs.size(), name_of(x.dtype), to_string(x.sizes), to_string(x.strides));
  Tensors expected;
  for (const Tensor& output : got) expected.push_back(blank(output.dtype, output.sizes));
  const Op op = ops::with_attributes<Op>(attributes);
  HostQueue queue;
  cuda::run<backward>(queue, plan_call<backward>(op, {inputs, got, attributes}), op, summing_threads);
  run_on_cpu(name, inputs, expected, attributes);
  for (size_t k = 0; k < got.size(); ++k) {
    const std::vector<double> values = expected[k].values();
    double largest = format_of(x.dtype).smallest_normal;
    for (const double value : values) largest = std::fmax(largest, std::abs(value));
    CHECK(first_difference(got[k].values(), values, tolerance_of(x.dtype), largest) == -1);
  }
}

// Teams of one thread, part of a warp, a warp, several warps and the largest block, then rows too long to
// hold.
template <class Op, bool backward>
void check_row_lengths(std::string_view inputs, std::string_view outputs, DType dtype) {
  size_t turn = 0;
  for (const Extents& sizes :
       {Extents{0, 5}, {2, 70, 5}, {9, 50}, {5, 512}, {2, 1030}, {1, 8192}, {2, 8203}, {1, 8204}}) {
    for (const Layout layout : {Layout::dense, layouts[1 + turn++ % 4]})
      check_rows<Op, backward>(operands(inputs, dtype, sizes, layout),
                               operands(outputs, dtype, sizes, layout));
  }
}

using LayerNorm = ops::Norm<true>;

TEST_CASE("the GPU's row driver on the host matches the CPU for every size of team", "[kernels]") {
  check_row_lengths<ops::Softmax<false>, false>("x", "x", DType::f32);
  check_row_lengths<ops::Softmax<true>, true>("xx", "x", DType::f16);
  check_row_lengths<ops::LogSumExp, false>("x", "r", DType::f64);
  check_row_lengths<ops::SoftmaxCrossEntropy, false>("xt", "r", DType::bf16);
  check_row_lengths<ops::SoftmaxCrossEntropy, true>("xtr", "x", DType::f32);
  check_row_lengths<LayerNorm, false>("xww", "x", DType::f32);
  check_row_lengths<LayerNorm, false>("x", "x", DType::f16);
  check_row_lengths<LayerNorm, true>("xwwx", "xww", DType::f32);
  check_row_lengths<LayerNorm, true>("xwx", "xw", DType::bf16);
  check_row_lengths<LayerNorm, true>("xx", "x", DType::f64);
  check_row_lengths<ops::L2Normalize, true>("xx", "x", DType::f32);
}

TEST_CASE("the GPU's row driver on the host works along any axes", "[kernels]") {
  using List = std::vector<int64_t>;
  const Extents sizes{40, 7, 3};
  for (const Layout layout : {Layout::dense, Layout::padded}) {
    const Tensor x = random(DType::f32, sizes, layout, 0);
    for (const int64_t dim : {0, 1})
      check_rows<ops::Softmax<false>, false>({x}, {blank(DType::f32, sizes, Layout::padded)}, {{"dim", dim}});
    check_rows<ops::LogSumExp, false>({x}, {blank(DType::f32, {1, 7, 1})}, {{"dim", List{0, 2}}});

    const Attributes two_axes{{"eps", 1e-5}, {"normalized_shape", List{7, 3}}};
    const Tensor weight = random(DType::f32, {7, 3}, layout, 1);
    check_rows<LayerNorm, true>({x, weight, random(DType::f32, sizes, layout, 2)},
                                {blank(DType::f32, sizes, layout), blank(DType::f32, {7, 3}, layout)},
                                two_axes);
  }
}

TEST_CASE("on the host, the GPU's logsumexp takes empty, masked and infinite rows", "[kernels]") {
  const Tensors x{Tensor::of(DType::f32, {3, 2},
                             std::array<double, 6>{-HUGE_VAL, -HUGE_VAL, 1, HUGE_VAL, NAN, HUGE_VAL})};
  const Tensors got{blank(DType::f32, {3})};
  check_rows<ops::LogSumExp, false>(x, got);
  CHECK(first_difference(got[0].values(), {-HUGE_VAL, HUGE_VAL, NAN}) == -1);
  check_rows<ops::LogSumExp, false>({blank(DType::f32, {3, 0})}, got);
  CHECK(got[0].values() == std::vector(3, -HUGE_VAL));
}

TEST_CASE("a label outside its row is refused before anything is written", "[kernels]") {
  for (const double label : {-2, 4}) {
    const Tensors inputs{random(DType::f32, {3, 4}, Layout::dense, 0),
                         Tensor::of(DType::i64, {3}, std::array{0.0, -1.0, label})};
    const Tensors losses{blank(DType::f32, {3})};
    const auto refusal =
        mentions("softmax_cross_entropy: target " + std::to_string(std::lround(label)) + " is out of range");
    CHECK_THROWS_WITH((check_rows<ops::SoftmaxCrossEntropy, false>(inputs, losses)), refusal);
    CHECK_THROWS_WITH(run_on_cpu("softmax_cross_entropy", inputs, losses, row_attributes), refusal);
    CHECK(bits_of(losses[0]) == bits_of(blank(DType::f32, {3})));
  }
}

TEST_CASE("on the host, a GPU team carries its sums over several rows", "[kernels]") {
  for (const int64_t length : {4100, 8200}) {
    check_rows<LayerNorm, true>(operands("xwwx", DType::f32, {3, length}, Layout::dense),
                                operands("xww", DType::f32, {3, length}, Layout::dense), row_attributes,
                                2 * cuda::max_row_team);
  }
}

TEST_CASE("on the host, GPU teams in one warp may take different paths", "[kernels]") {
  for (const int64_t length : {50, 1030}) {
    const Tensors inputs = operands("xww", DType::f32, {4, length}, Layout::dense);
    store_element(DType::f32, inputs[0].address(length + 3), 3e38);
    store_element(DType::f32, inputs[0].address(2 * length + 7), NAN);
    check_rows<LayerNorm, false>(inputs, {blank(DType::f32, {4, length})});
  }
}

TEST_CASE("the GPU's reductions on the host match the CPU over any axes", "[kernels]") {
  const std::pair<Extents, std::vector<int64_t>> cases[] = {{{}, {}},
                                                            {{3, 5}, {1}},
                                                            {{2, 700}, {1}},
                                                            {{40000}, {0}},
                                                            {{1100, 3}, {0}},
                                                            {{3, 70, 9}, {1}},
                                                            {{4, 3, 50}, {0, 2}},
                                                            {{5, 2, 7, 3, 2}, {0, 2}},
                                                            {{2, 2, 20000}, {2}},
                                                            {{0, 4}, {1}}};
  for (const auto& [sizes, dim] : cases) {
    for (const DType dtype : {DType::bf16, DType::f32, DType::f64}) {
      for (const Layout layout : {Layout::dense, Layout::transposed}) {
        CAPTURE(to_string(sizes), dim, name_of(dtype), layout);
        Extents kept = sizes;
        for (const int64_t axis : dim) kept[axis] = 1;
        const Tensors got{blank(dtype, kept, layout)}, expected{blank(dtype, kept)};
        const Attributes attributes{{"dim", dim}};
        HostQueue queue;
        // Small whole numbers add up exactly in any order.
        const Tensors whole{random(dtype, sizes, layout, 0, std::uniform_int_distribution<int>(-9, 9))};
        cuda::reduce<Reduction::sum>(queue, {whole, got, attributes});
        run_on_cpu("sum", whole, expected, attributes);
        CHECK(bits_of(got[0]) == bits_of(expected[0]));

        const Tensors negative{random(dtype, sizes, layout, 0, std::normal_distribution<double>(-9, 1))};
        cuda::reduce<Reduction::amax>(queue, {negative, got, attributes});
        run_on_cpu("amax", negative, expected, attributes);
        CHECK(bits_of(got[0]) == bits_of(expected[0]));
      }
    }
  }
}

}  // namespace
}  // namespace prim::kernel_tests
