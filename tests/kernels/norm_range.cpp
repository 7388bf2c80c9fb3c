// The norms at the ends of the range, where the sums overflow or underflow.
#include "tests/kernels/support.h"

namespace prim::kernel_tests {
namespace {

// The result and x's gradient, with a weight of 1 and no bias.
std::array<std::vector<double>, 2> normalised(const std::string& op, DType dtype, std::vector<double> row,
                                              double scale, double eps) {
  const Extents sizes{std::ssize(row)};
  for (double& value : row) value *= scale;
  Tensors inputs{Tensor::of(dtype, sizes, row), Tensor::of(dtype, {}, std::array{1.0}).broadcast_to(sizes)};
  if (op == "layer_norm") inputs.push_back(Tensor::of(dtype, {}, std::array{0.0}).broadcast_to(sizes));
  Tensors outputs;
  while (outputs.size() < inputs.size()) outputs.push_back(blank(dtype, sizes));
  run_on_cpu(op, inputs, {outputs[0]}, {{"eps", eps}});
  const std::vector<double> result = outputs[0].values();
  inputs.push_back(random(dtype, sizes, Layout::dense, 0));
  run_on_cpu(op + "_backward", inputs, outputs, {{"eps", eps}});
  return {result, outputs[0].values()};
}

TEST_CASE("with eps = 0 a norm ignores the row's scale", "[kernels]") {
  const MachineKeeper keeper;
  const std::vector<double> row{3, -3, 3, 3, -1, 2, 0, -3, 3};
  for (const Isa isa : supported_isas()) {
    use_isa(isa);
    for (const std::string op : {"layer_norm", "rms_norm"}) {
      for (const DType dtype : {DType::f32, DType::f64}) {
        const FloatFormat& format = format_of(dtype);
        const auto expected = normalised(op, dtype, row, 1, 0);
        for (const double scale :
             {1 / format.smallest_normal, 0x1p20 * format.smallest_normal, format.smallest_subnormal}) {
          CAPTURE(name_of(isa), op, scale);
          auto [result, gradient] = normalised(op, dtype, row, scale, 0);
          CHECK(first_difference(result, expected[0], tolerance_of(dtype), 1) == -1);
          if (scale == format.smallest_subnormal) continue;  // the gradient overflows
          for (double& value : gradient) value *= scale;
          CHECK(first_difference(gradient, expected[1], tolerance_of(dtype), 1) == -1);
        }
      }
    }
  }
}

TEST_CASE("layer_norm treats a constant row of any size as it does zeros", "[kernels]") {
  for (const DType dtype : {DType::f32, DType::f64}) {
    for (const size_t length : {3, 1000, 50001}) {
      const std::vector<double> ones(length, 1);
      const auto expected = normalised("layer_norm", dtype, ones, 0, 1e-5);
      for (const double size : {0.1, 1.1e9, 1.7e19, 1.3e25, 7.7e30, -format_of(dtype).largest / 1.1}) {
        CAPTURE(name_of(dtype), length, size);
        const auto [result, gradient] = normalised("layer_norm", dtype, ones, size, 1e-5);
        CHECK(first_difference(result, expected[0], tolerance_of(dtype), 1) == -1);
        CHECK(first_difference(gradient, expected[1], tolerance_of(dtype), 1) == -1);
      }
    }
  }
}

TEST_CASE("an infinity spoils a layer_norm row, but only its own place in rms_norm", "[kernels]") {
  const std::vector<double> row{1, HUGE_VAL, -2};
  CHECK(first_difference(normalised("layer_norm", DType::f32, row, 1, 1e-5)[0], {NAN, NAN, NAN}) == -1);
  CHECK(first_difference(normalised("rms_norm", DType::f32, row, 1, 1e-5)[0], {0.0, NAN, -0.0}) == -1);
}

}  // namespace
}  // namespace prim::kernel_tests
