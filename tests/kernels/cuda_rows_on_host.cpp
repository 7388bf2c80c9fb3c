// The GPU's row and reduction code, run on the host and compared with the CPU's kernels. No GPU is involved.
#include "prim/kernels/cuda/rows.h"
#include "prim/kernels/ops/norms.h"
#include "prim/kernels/ops/softmaxes.h"
#include "tests/kernels/host_queue.h"

namespace prim::kernel_tests {
namespace {

template <class Op, bool backward, class T>
void check_rows(const Signature& signature, const Tensors& inputs, Layout layout,
                const Attributes& attributes = usual_attributes()) {
  const Tensor& x = inputs[0];
  CAPTURE(signature.op, name_of(x.dtype), to_string(x.sizes), layout);
  const Tensors got = signature.make_outputs(x.dtype, x.sizes, layout);
  const Tensors expected = signature.make_outputs(x.dtype, x.sizes, Layout::dense);
  const Op op(attributes);
  HostQueue queue;
  cuda::launch_rows<backward, T>(queue, plan_call<backward>(op, {inputs, got, attributes}), op);
  run_on_cpu(signature.op, inputs, expected, attributes);
  for (size_t k = 0; k < got.size(); ++k) {
    const std::vector<double> values = expected[k].values();
    double largest = format_of(x.dtype).smallest_normal;
    for (const double value : values) largest = std::fmax(largest, std::abs(value));
    CHECK(first_difference(got[k].values(), values, tolerance_of(x.dtype), largest) == -1);
  }
}

// Teams of one thread, part of a warp, a warp, several warps and the largest block, then rows too long to
// hold.
template <class Op, bool backward, class T>
void check_row_lengths(const Signature& signature, DType dtype) {
  size_t turn = 0;
  for (const Extents& sizes :
       {Extents{0, 5}, {2, 70, 5}, {9, 50}, {5, 512}, {2, 1030}, {1, 8192}, {2, 8203}}) {
    for (const Layout layout : {Layout::dense, layouts[1 + turn++ % 4]}) {
      check_rows<Op, backward, T>(signature, signature.make_inputs(dtype, sizes, layout), layout);
    }
  }
}

constexpr Signature softmax{"softmax", "x", "x"};
constexpr Signature layer_norm{"layer_norm", "xww", "x"};
constexpr Signature layer_norm_backward{"layer_norm_backward", "xwwx", "xww"};

TEST_CASE("the GPU's row driver on the host matches the CPU for every size of team", "[kernels]") {
  check_row_lengths<ops::Softmax, false, float>(softmax, DType::f32);
  check_row_lengths<ops::Softmax, true, Half>({"softmax_backward", "xx", "x"}, DType::f16);
  check_row_lengths<ops::LogSoftmax, false, double>({"log_softmax", "x", "x"}, DType::f64);
  check_row_lengths<ops::Norm<true>, false, float>(layer_norm, DType::f32);
  check_row_lengths<ops::Norm<true>, true, float>(layer_norm_backward, DType::f32);
  check_row_lengths<ops::Norm<false>, true, BFloat16>({"rms_norm_backward", "xwx", "xw"}, DType::bf16);
}

TEST_CASE("the GPU's row driver on the host works along any axis", "[kernels]") {
  for (const int64_t dim : {0, 1}) {
    check_rows<ops::Softmax, false, float>(
        softmax, softmax.make_inputs(DType::f32, {40, 7, 3}, Layout::dense), Layout::padded, {{"dim", dim}});
  }
}

TEST_CASE("on the host, a GPU team carries its sums over several rows", "[kernels]") {
  for (const int64_t length : {4100, 8200}) {
    const Tensors inputs = layer_norm_backward.make_inputs(DType::f32, {3, length}, Layout::dense);
    const Tensors got = layer_norm_backward.make_outputs(DType::f32, {3, length}, Layout::dense);
    const Tensors expected = layer_norm_backward.make_outputs(DType::f32, {3, length}, Layout::dense);
    const ops::Norm<true> op(usual_attributes());
    HostQueue queue;
    cuda::launch_rows<true, float>(queue, plan_call<true>(op, {inputs, got, usual_attributes()}), op,
                                   2 * cuda::max_row_team);
    run_on_cpu(layer_norm_backward.op, inputs, expected);
    for (const int k : {0, 1, 2})
      CHECK(first_difference(got[k].values(), expected[k].values(), tolerance_of(DType::f32), 4) == -1);
  }
}

TEST_CASE("on the host, GPU teams in one warp may take different paths", "[kernels]") {
  for (const int64_t length : {50, 1030}) {
    const Tensors inputs = layer_norm.make_inputs(DType::f32, {4, length}, Layout::dense);
    store_element(DType::f32, inputs[0].address(length + 3), 3e38);
    store_element(DType::f32, inputs[0].address(2 * length + 7), NAN);
    check_rows<ops::Norm<true>, false, float>(layer_norm, inputs, Layout::dense);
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
