// The CPU's matrix product and convolution, on whole numbers, whose sums are exact in any order.
#include "tests/kernels/support.h"

namespace prim::kernel_tests {
namespace {

using Integers = std::vector<int64_t>;

Tensor wholes(DType dtype, const Extents& sizes, Layout layout, unsigned seed) {
  return random(dtype, sizes, layout, seed, std::uniform_int_distribution<int>(-4, 4));
}

std::vector<double> plain_product(const Tensor& a, const Tensor& b) {
  const std::vector<double> left = a.values(), right = b.values();
  const int64_t rows = a.sizes[1], depth = a.sizes[2], columns = b.sizes[2];
  std::vector<double> result(a.sizes[0] * rows * columns);
  for (int64_t row = 0; row < a.sizes[0] * rows; ++row) {
    for (int64_t k = 0; k < depth; ++k) {
      for (int64_t j = 0; j < columns; ++j)
        result[row * columns + j] += left[row * depth + k] * right[(row / rows * depth + k) * columns + j];
    }
  }
  return result;
}

TEST_CASE("matmul is right across the edges of its tiles and blocks, in any layout", "[kernels]") {
  const MachineKeeper keeper;
  std::minstd_rand draw(1);
  const auto any_layout = [&] { return layouts[draw() % layouts.size()]; };
  const auto any_of = [&](const Integers& sizes) { return sizes[draw() % sizes.size()]; };
  for (unsigned trial = 0; trial < 100; ++trial) {
    const DType dtype = trial % 2 == 0 ? DType::f32 : DType::f64;
    const int64_t rows = any_of({1, 1, 2, 5, 6, 13, 23}), depth = any_of({0, 1, 16, 37, 275});
    const int64_t columns = any_of({1, 3, 16, 35, 64, 115, 259});
    const Tensor a = wholes(dtype, {2, rows, depth}, any_layout(), trial);
    // With the batch axis last, `transposed` would leave no stride of 1 in a matrix.
    const Tensor b =
        wholes(dtype, {depth, columns}, any_layout(), trial + 1).broadcast_to({2, depth, columns});
    const std::vector<double> expected = plain_product(a, b);
    for (const Isa isa : supported_isas()) {
      CAPTURE(trial, rows, depth, columns, name_of(isa));
      use_isa(isa);
      const Tensor result = blank(dtype, {2, rows, columns}, any_layout());
      run_on_cpu("matmul", {a, b}, {result});
      REQUIRE(first_difference(result.values(), expected) == -1);
    }
  }
}

TEST_CASE("a product's bits depend on neither layouts nor threads", "[kernels]") {
  const MachineKeeper keeper;
  for (const auto& [rows, columns] : {std::pair<int64_t, int64_t>{70, 50}, {3, 330}, {1, 330}}) {
    std::vector<uint64_t> first;
    int threads = 0;
    for (const Layout layout : layouts) {
      use_threads(++threads);
      const Tensor result = blank(DType::f32, {rows, columns}, layout);
      run_on_cpu("matmul",
                 {random(DType::f32, {rows, 520}, layout, 1), random(DType::f32, {520, columns}, layout, 2)},
                 {result});
      if (first.empty()) first = bits_of(result);
      CHECK(bits_of(result) == first);
    }
  }
}

TEST_CASE("conv2d is right across the edges of its blocks, for any window", "[kernels]") {
  const MachineKeeper keeper;
  std::minstd_rand draw(2);
  const auto from = [&](int64_t least, int64_t most) {
    return least + static_cast<int64_t>(draw() % (most - least + 1));
  };
  for (unsigned trial = 0; trial < 30; ++trial) {
    const int64_t groups = from(1, 2), depth = trial == 0 ? 70 : from(0, 3), filters = from(1, 7);
    const Extents image{from(7, 20), from(7, 40)}, kernel{from(2, 3), from(2, 3)};
    const Integers stride{from(1, 2), from(1, 4)}, dilation{from(1, 3), from(1, 3)};
    const Integers padding{from(0, 3), from(0, 3), from(0, 9), from(0, 3)};
    Extents sizes{2, groups * filters};
    for (const size_t i : {0, 1})
      sizes.push_back((image[i] + padding[2 * i] + padding[2 * i + 1] - (kernel[i] - 1) * dilation[i] - 1) /
                          stride[i] +
                      1);
    const DType dtype = trial % 2 == 0 ? DType::f32 : DType::f64;
    const Layout layout = layouts[trial % layouts.size()];
    const Tensors inputs{wholes(dtype, {2, groups * depth, image[0], image[1]}, layout, 1),
                         wholes(dtype, {sizes[1], depth, kernel[0], kernel[1]}, layout, 2),
                         wholes(dtype, {sizes[1]}, layout, 3)};
    const std::vector<double> x = inputs[0].values(), weight = inputs[1].values(), bias = inputs[2].values();
    std::vector<double> expected;
    for (int64_t at = 0, area = sizes[2] * sizes[3], taps = kernel[0] * kernel[1]; at < element_count(sizes);
         ++at) {
      const int64_t filter = at / area % sizes[1], first_channel = at / area / filters * depth;
      double total = bias[filter];
      for (int64_t k = 0; k < depth * taps; ++k) {
        const int64_t i = at % area / sizes[3] * stride[0] + k % taps / kernel[1] * dilation[0] - padding[0];
        const int64_t j = at % sizes[3] * stride[1] + k % kernel[1] * dilation[1] - padding[2];
        if (i >= 0 && i < image[0] && j >= 0 && j < image[1])
          total += weight[filter * depth * taps + k] *
                   x[((first_channel + k / taps) * image[0] + i) * image[1] + j];
      }
      expected.push_back(total);
    }
    CAPTURE(trial);
    use_threads(static_cast<int>(trial % 3 + 1));
    const Tensor result = blank(dtype, sizes, layout);
    run_on_cpu("conv2d", inputs, {result},
               {{"stride", stride},
                {"padding", padding},
                {"dilation", dilation},
                {"groups", groups},
                {"padding_algorithm", std::string("explicit")}});
    REQUIRE(first_difference(result.values(), expected) == -1);
  }
}

}  // namespace
}  // namespace prim::kernel_tests
