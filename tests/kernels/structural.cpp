// The kernels that are not a formula over floats: the CPU's against known values, and the GPU's, run on the
// host, against the CPU's. No GPU is involved.
#include "prim/kernels/cuda/structural.h"

#include "prim/ir/error.h"
#include "tests/kernels/host_queue.h"

namespace prim::kernel_tests {
namespace {

using Numbers = std::vector<double>;
using Whole = std::uniform_int_distribution<int>;

constexpr std::array all_dtypes{DType::f16, DType::bf16, DType::f32, DType::f64,    DType::i8,
                                DType::u8,  DType::i32,  DType::i64, DType::boolean};
const double nan = std::nan("");

struct OnHost {
  using Queue = HostQueue;

  template <void (*driver)(cuda::Walker<HostQueue>&, const KernelCall&)>
  static void run(const KernelCall& call) {
    HostQueue queue{.most_blocks = 2};
    cuda::Walker<HostQueue> walker{queue};
    driver(walker, call);
  }
};

void run_on(Device device, std::string_view op, const Tensors& inputs, const Tensor& output,
            const Attributes& attributes) {
  if (device == Device::cpu) return run_on_cpu(op, inputs, {output}, attributes);
  const KernelCall call{inputs, {&output, 1}, attributes};
  if (const auto on_integers = walks::integer_op(op)) {
    HostQueue queue;
    cuda::Walker<HostQueue> walker{queue};
    return walks::map_integers(walker, *on_integers, call);
  }
  const auto kernels = cuda::structural_kernels_for<OnHost>();
  const auto found = std::ranges::find(kernels, op, &NamedKernel::op);
  REQUIRE(found != kernels.end());
  found->kernel(call);
}

Attributes along(int64_t dim, bool descending = false) { return {{"dim", dim}, {"descending", descending}}; }

Tensor line(DType dtype, const Numbers& values) { return Tensor::of(dtype, {std::ssize(values)}, values); }

void expect(std::string_view op, const Tensors& inputs, const Tensor& expected,
            const Attributes& attributes = {}) {
  for (const Device device : {Device::cpu, Device::cuda}) {
    CAPTURE(op, name_of(device), name_of(inputs[0].dtype));
    const Tensor result = blank(expected.dtype, expected.sizes, Layout::stepped);
    run_on(device, op, inputs, result, attributes);
    CHECK(first_difference(result.values(), expected.values()) == -1);
  }
}

// Small whole numbers, so that there are ties and every sum is exact.
Tensor wholes(DType dtype, const Extents& sizes, Layout layout, unsigned seed, int highest = 3) {
  return random(dtype, sizes, layout, seed, Whole(0, highest));
}

TEST_CASE("argsort is stable, with equal zeros and NaN above every number", "[kernels]") {
  for (const DType dtype : float_dtypes) {
    const Tensor x = line(dtype, {0, -nan, 2, -0.0, HUGE_VAL, -3, 2, nan, -1});
    expect("argsort", {x}, line(DType::i64, {5, 8, 0, 3, 2, 6, 4, 1, 7}), along(0));
    expect("argsort", {x}, line(DType::i64, {1, 7, 4, 2, 6, 0, 3, 8, 5}), along(0, true));
  }
  std::array<int64_t, 3> close{INT64_MAX, INT64_MAX - 1, INT64_MIN};
  expect("argsort", {Tensor::view(close.data(), DType::i64, {3})}, line(DType::i64, {2, 1, 0}), along(0));
}

TEST_CASE("scans ignore the first factor, and keep a NaN", "[kernels]") {
  expect("linear_scan", {line(DType::f32, {nan, 2, -1}), line(DType::f32, {3, 1, 7})},
         line(DType::f32, {3, 7, 0}), along(0));
  expect("linear_scan", {line(DType::i8, {0, 2}), line(DType::i8, {100, 1})}, line(DType::i8, {100, -55}),
         along(0));
  expect("running_max", {line(DType::bf16, {-2, -0.0, 0, -0.0, 1, nan, 5})},
         line(DType::bf16, {-2, -0.0, 0, 0, 1, nan, nan}), along(0));
  expect("running_max", {line(DType::i32, {-2, -3, 4})}, line(DType::i32, {-2, -2, 4}), along(0));
}

TEST_CASE("integers wrap round, and no division traps", "[kernels]") {
  for (const auto& [dtype, least] :
       {std::pair{DType::i8, -0x1p7}, {DType::i32, -0x1p31}, {DType::i64, -0x1p63}}) {
    const Tensor a = line(dtype, {-7, 7, 5, -5, 0, least}), b = line(dtype, {2, -2, 0, 0, 0, -1});
    expect("div", {a, b}, line(dtype, {-3, -3, -least - 1, least, 0, least}));
    expect("fmod", {a, b}, line(dtype, {-1, 1, 0, 0, 0, 0}));
    expect("add", {a, b}, line(dtype, {-5, 5, 5, -5, 0, -least - 1}));
    expect("mul", {a, b}, line(dtype, {-14, -14, 0, 0, 0, least}));
    expect("abs", {a}, line(dtype, {7, 7, 5, 5, 0, least}));
    expect("neg", {a}, line(dtype, {7, -7, -5, 5, 0, least}));
    expect("minimum", {a, b}, line(dtype, {-7, -2, 0, -5, 0, least}));
    expect("le", {a, b}, line(DType::boolean, {1, 0, 0, 1, 1, 1}));
    expect("lt", {a, b}, line(DType::boolean, {1, 0, 0, 1, 0, 1}));
    expect("sum", {b}, line(dtype, {-1}), {{"dim", std::vector<int64_t>{0}}});
    expect("amax", {line(dtype, {-4, -2})}, line(dtype, {-2}), {{"dim", std::vector<int64_t>{0}}});
  }
  expect("sub", {line(DType::u8, {1}), line(DType::u8, {2})}, line(DType::u8, {255}));
  const Tensor p = line(DType::boolean, {0, 1, 1}), q = line(DType::boolean, {0, 0, 1});
  expect("add", {p, q}, p);
  expect("maximum", {q, p}, p);
  expect("eq", {p, q}, line(DType::boolean, {1, 0, 1}));
}

TEST_CASE("tril and triu keep their diagonals, in place too", "[kernels]") {
  const auto matrix = [](const Numbers& values) { return Tensor::of(DType::f16, {2, 3}, values); };
  const Tensor x = matrix({1, 2, nan, 4, 5, 6});
  expect("tril", {x}, matrix({1, 2, 0, 4, 5, 6}), {{"diagonal", int64_t{1}}});
  expect("triu_backward", {matrix(Numbers(6)), x}, matrix({1, 2, nan, 0, 5, 6}), {{"diagonal", int64_t{0}}});
  expect("triu", {x}, x, {{"diagonal", INT64_MIN}});
  run_on_cpu("tril", {x}, {x}, {{"diagonal", int64_t{-1}}});
  CHECK(x.values() == Numbers{0, 0, 0, 4, 0, 0});
}

TEST_CASE("an index out of range is reported before anything is written", "[kernels]") {
  for (const Device device : {Device::cpu, Device::cuda}) {
    for (const double stray : {-1.0, 3.0, 0x1p40}) {
      const Tensor x = line(DType::f32, {1, 2, 3}), index = line(DType::i64, {2, 0, stray});
      const Tensor result = line(DType::f32, {9, 9, 9});
      const std::string message = fmt::format(": index {} is out of range", static_cast<int64_t>(stray));
      CHECK_THROWS_WITH(run_on(device, "gather", {x, index}, result, along(0)), mentions("gather" + message));
      CHECK_THROWS_WITH(run_on(device, "scatter_add", {x, index, x}, result, along(0)),
                        mentions("scatter_add" + message));
      CHECK(result.values() == Numbers{9, 9, 9});
    }
  }
}

TEST_CASE("gather and scatter_add may write over an input", "[kernels]") {
  for (const Device device : {Device::cpu, Device::cuda}) {
    const Tensor x = line(DType::f32, {1, 2, 3}), index = line(DType::i64, {2, 0, 0});
    run_on(device, "gather", {x, index}, x, along(0));
    CHECK(x.values() == Numbers{3, 1, 1});
    run_on(device, "scatter_add", {x, index, x}, x, along(0));
    CHECK(x.values() == Numbers{5, 1, 4});
  }
}

TEST_CASE("the GPU's code gives the CPU's results in every dtype and layout", "[kernels]") {
  const MachineKeeper keeper;
  use_threads(3);
  unsigned seed = 0;
  for (const DType dtype : all_dtypes) {
    for (const Extents& sizes : {Extents{3, 37, 5}, Extents{2, 0, 3}}) {
      const Layout layout = layouts[++seed % layouts.size()];
      const Tensor x = wholes(dtype, sizes, layout, seed),
                   signs = wholes(dtype, sizes, Layout::dense, seed, 1);
      const Tensor index = wholes(DType::i64, sizes, layout, seed + 1);
      const auto compare = [&](std::string_view op, const Tensors& inputs, DType type,
                               const Attributes& with) {
        const Tensor expected = blank(type, sizes);
        run_on_cpu(op, inputs, {expected}, with);
        expect(op, inputs, expected, with);
      };
      compare("argsort", {x}, DType::i64, along(1, seed % 4 == 1));
      compare("linear_scan", {signs, x}, dtype, along(1));
      compare("running_max", {x}, dtype, along(0));
      compare("gather", {x, index}, dtype, along(1));
      compare("scatter_add", {x, index, signs}, dtype, along(1));
      compare("triu", {x}, dtype, {{"diagonal", int64_t{-20}}});
    }
  }
}

TEST_CASE("the GPU's matrix product is right across the edges of its tiles", "[kernels]") {
  unsigned seed = 0;
  for (const DType dtype : float_dtypes) {
    const int64_t depth = dtype == DType::f16 ? 0 : 19;
    const Tensor a = wholes(dtype, {2, 67, depth}, layouts[++seed], 7);
    const Tensor b = wholes(dtype, {1, depth, 65}, layouts[seed - 1], seed).broadcast_to({2, depth, 65});
    const Tensor expected = blank(dtype, {2, 67, 65});
    run_on_cpu("matmul", {a, b}, {expected});
    expect("matmul", {a, b}, expected);
  }
}

TEST_CASE("gather reaches past 32 bits", "[kernels]") {
  const Tensor x = guarded(DType::u8, (int64_t{1} << 32) + 2);
  store_element(DType::u8, x.address(x.count() - 1), 7);
  expect("gather", {x, line(DType::i64, {0x1p32 + 1, 1})}, line(DType::u8, {7, 0}), along(0));
}

}  // namespace
}  // namespace prim::kernel_tests
