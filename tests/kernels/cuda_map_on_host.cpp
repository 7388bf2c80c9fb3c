// The GPU's elementwise code, run on the host and compared with the CPU's kernels. No GPU is involved.
#include "prim/kernels/cuda/moves.h"
#include "prim_families.h"
#include "tests/kernels/host_queue.h"

namespace prim::kernel_tests {
namespace {

template <class Op, bool backward>
void run_on_host(HostQueue queue, const Tensors& inputs, const Tensors& outputs) {
  const Op op = ops::with_attributes<Op>(usual_attributes());
  cuda::run<backward>(queue, plan_call<backward>(op, {inputs, outputs, usual_attributes()}), op);
}

// `results` has one row for each output.
void compare_with_cpu(const std::string& op, const Tensor& x, int inputs, DType result_type,
                      const std::vector<std::vector<double>>& results) {
  CAPTURE(op, name_of(x.dtype));
  Tensors expected;
  for (size_t k = 0; k < results.size(); ++k) expected.push_back(blank(result_type, x.sizes));
  run_on_cpu(op, Tensors(inputs, x), expected);
  for (size_t k = 0; k < results.size(); ++k) {
    CHECK(first_difference(results[k], expected[k].values(), tolerance_of(x.dtype),
                           format_of(x.dtype).smallest_normal) == -1);
  }
}

template <class T, class Op, bool backward>
void check_formula(const Tensor& x) {
  if constexpr (!IsRowOp<Op> && (Op::has_gradient || !backward)) {
    using Pass = ops::Pass<Op, backward>;
    const Op op = ops::with_attributes<Op>(usual_attributes());
    std::vector<std::vector<double>> results(Pass::outputs);
    for (const double value : x.values()) {
      const cuda::Scalar<T> inputs[] = {value, value, value, value};
      const auto result = Pass::apply(op, inputs);
      if constexpr (IsComparison<Op>) {
        results[0].push_back(result.set);
      } else {
        for (int k = 0; k < Pass::outputs; ++k) results[k].push_back(ops::output(result, k).raw);
      }
    }
    compare_with_cpu(Op::name + std::string(backward ? "_backward" : ""), x, Pass::inputs,
                     IsComparison<Op> ? DType::boolean : x.dtype, results);
  }
}

template <class T, class... Families>
void check_formulas(DType dtype, ops::List<Families...>) {
  const FloatFormat& format = format_of(dtype);
  std::vector<double> values{NAN};
  for (const double size : {0.0, format.smallest_subnormal, format.smallest_normal, 1e-9, 0.3, 1.0, 3.0, 11.0,
                            91.0, 712.0, format.largest, HUGE_VAL}) {
    values.insert(values.end(), {size, -size});
  }
  const Tensor x = Tensor::of(dtype, {std::ssize(values)}, values);
  const auto check_family = [&]<class... Ops>(ops::List<Ops...>) {
    (check_formula<T, Ops, false>(x), ...);
    (check_formula<T, Ops, true>(x), ...);
  };
  (check_family(Families()), ...);
}

TEST_CASE("every formula agrees between the GPU's lane type on the host and the CPU's", "[kernels]") {
  if (active_isa() == Isa::portable) return;  // with no fused multiply-add it rounds differently
  check_formulas<float>(DType::f32, ops::Families());
  check_formulas<double>(DType::f64, ops::Families());
}

TEST_CASE("the GPU's map driver on the host reaches every element of any layout", "[kernels]") {
  const Signature gradient{"swiglu_backward", "xxx", "xx"};
  for (const DType dtype : float_dtypes) {
    for (const Extents& sizes : {Extents{}, {0, 3}, {1}, {1024}, {2051}, {5, 64}, {3, 4, 19}}) {
      for (const Layout layout : layouts) {
        CAPTURE(name_of(dtype), to_string(sizes), layout);
        Tensors inputs = gradient.make_inputs(dtype, sizes, layout);
        inputs[2] = random(dtype, {}, Layout::dense, 9).broadcast_to(sizes);
        const Tensors got{blank(dtype, sizes, layout), blank(dtype, sizes)};
        const Tensors expected = gradient.make_outputs(dtype, sizes, Layout::dense);
        run_on_host<ops::Swiglu, true>({.most_blocks = 2}, inputs, got);
        run_on_cpu(gradient.op, inputs, expected);
        for (const int k : {0, 1})
          CHECK(first_difference(got[k].values(), expected[k].values(), tolerance_of(dtype), 1) == -1);

        const Tensor less = blank(DType::boolean, sizes, layout), least = blank(dtype, sizes);
        run_on_host<ops::Less, false>({}, {inputs[0], inputs[1]}, {less});
        HostQueue queue;
        cuda::where(queue, {Tensors{less, inputs[0], inputs[1]}, Tensors{least}, {}});
        run_on_cpu("minimum", {inputs[0], inputs[1]}, {expected[0]});
        CHECK(bits_of(least) == bits_of(expected[0]));
      }
    }
  }
}

TEST_CASE("the GPU's convert on the host matches the CPU's for every pair of dtypes", "[kernels]") {
  for (int pair = 0; pair < 81; ++pair) {
    const auto from = static_cast<DType>(pair / 9), to = static_cast<DType>(pair % 9);
    CAPTURE(name_of(from), name_of(to));
    const Tensor x = random(from, {3, 37}, Layout::padded, 0, std::uniform_real_distribution<double>(0, 100));
    const Tensor got = blank(to, x.sizes, Layout::padded), expected = blank(to, x.sizes);
    HostQueue queue;
    cuda::convert(queue, {Tensors{x}, Tensors{got}, {}});
    run_on_cpu("convert", {x}, {expected});
    CHECK(bits_of(got) == bits_of(expected));
  }
}

TEST_CASE("the GPU's map driver on the host indexes past 2^32 elements", "[kernels]") {
  const int64_t count = (int64_t{1} << 32) + 11;
  const Tensor x = guarded(DType::f16, count), less = guarded(DType::boolean, count);
  store_element(x.dtype, x.address(count - 2), -1);
  const Tensor zero = Tensor::of(x.dtype, {}, std::array{0.0}).broadcast_to(x.sizes);
  run_on_host<ops::Less, false>({.last_block_only = true}, {x, zero}, {less});
  CHECK(Tensor::view(less.address(count - 3), less.dtype, {3}).values() == std::vector<double>{0, 1, 0});
}

}  // namespace
}  // namespace prim::kernel_tests
