#include "tests/kernels/support.h"

namespace prim::kernel_tests {
namespace {

std::vector<double> reduced(std::string_view op, const Tensor& x, const std::vector<int64_t>& dim,
                            Layout layout = Layout::dense) {
  Extents kept = x.sizes;
  for (const int64_t axis : dim) kept[axis] = 1;
  const Tensor result = blank(x.dtype, kept, layout);
  run_on_cpu(op, {x}, {result}, {{"dim", dim}});
  return result.values();
}

void check_axes(const Tensor& x, const std::vector<int64_t>& dim, Layout layout) {
  Extents kept = x.sizes;
  for (const int64_t axis : dim) kept[axis] = 1;
  std::vector<double> sums(element_count(kept), 0), peaks(sums.size(), -HUGE_VAL);
  const std::vector<double> values = x.values();
  auto value = values.begin();
  for_each_offset(x.sizes, broadcast_strides(kept, row_major_strides(kept), x.sizes), [&](int64_t offset) {
    sums[offset] += *value;
    peaks[offset] = std::max(peaks[offset], *value++);
  });
  for (double& sum : sums) sum = round_to(x.dtype, sum);
  const MachineKeeper keeper;
  for (const Isa isa : supported_isas()) {
    CAPTURE(to_string(x.sizes), dim, name_of(x.dtype), layout, name_of(isa));
    use_isa(isa);
    CHECK(first_difference(reduced("sum", x, dim, layout), sums) == -1);
    CHECK(first_difference(reduced("amax", x, dim, layout), peaks) == -1);
  }
}

TEST_CASE("sum and amax reduce any axes of any layout", "[kernels]") {
  size_t turn = 0;
  for (const Extents& sizes : {Extents{}, {1}, {70001}, {67, 1100}, {3, 1, 37}, {5, 40, 2, 19}}) {
    for (const DType dtype : float_dtypes) {
      for (const Layout layout : {Layout::dense, layouts[turn++ % layouts.size()]}) {
        // Small whole numbers add up exactly in any order, unless they are added in 16 bits.
        const Tensor x = random(dtype, sizes, layout, 0, std::uniform_int_distribution<int>(-99, 60));
        for (unsigned subset = 0; subset < 1U << sizes.size(); ++subset) {
          std::vector<int64_t> dim;
          for (size_t axis = 0; axis < sizes.size(); ++axis) {
            if ((subset >> axis & 1) != 0) dim.push_back(static_cast<int64_t>(axis));
          }
          check_axes(x, dim, layout);
        }
      }
    }
  }
}

TEST_CASE("an empty sum is 0, and an empty maximum is -inf", "[kernels]") {
  CHECK(reduced("sum", blank(DType::bf16, {0, 3}), {0}) == std::vector<double>{0, 0, 0});
  CHECK(reduced("sum", blank(DType::f64, {2, 0}), {1}) == std::vector<double>{0, 0});
  CHECK(reduced("amax", blank(DType::f32, {2, 0}), {1}) == std::vector<double>{-HUGE_VAL, -HUGE_VAL});
}

TEST_CASE("a long sum does not stall", "[kernels]") {
  const Tensor tenth = Tensor::of(DType::f32, {}, std::array{0.1});
  const double exact = tenth.values()[0] * (1 << 20);
  CHECK(first_difference(reduced("sum", tenth.broadcast_to({1 << 20}), {0}), {exact}, 1e-6) == -1);
  CHECK(first_difference(reduced("sum", tenth.broadcast_to({1 << 20, 2}), {0}), {exact, exact}, 1e-6) == -1);
}

TEST_CASE("amax finds a NaN, and a +0 among -0, wherever it is", "[kernels]") {
  const MachineKeeper keeper;
  for (const Isa isa : supported_isas()) {
    use_isa(isa);
    for (const double odd : {static_cast<double>(NAN), 0.0, -0.0}) {
      for (size_t place = 0; place < 37; ++place) {
        CAPTURE(name_of(isa), odd, place);
        std::vector<double> values(37, -0.0);
        values[place] = odd;
        const Tensor x = Tensor::of(DType::f32, {37, 1}, values);
        CHECK(first_difference(reduced("amax", x, {0}), {odd}) == -1);
        CHECK(first_difference(reduced("amax", x.broadcast_to({37, 2}), {0}), {odd, odd}) == -1);
      }
    }
  }
}

}  // namespace
}  // namespace prim::kernel_tests
