// Operands in awkward layouts, and ways to compare results.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <cstring>
#include <random>
#include <vector>

#include "prim/kernels/cpu/machine.h"
#include "prim/kernels/kernel.h"
#include "tests/catch.h"

namespace prim::kernel_tests {

using Tensors = std::vector<Tensor>;

enum class Layout : uint8_t { dense, padded, stepped, transposed, reversed };
inline constexpr std::array layouts{Layout::dense, Layout::padded, Layout::stepped, Layout::transposed,
                                    Layout::reversed};

// Memory that is backed only where it is touched, and ends at a page that may not be.
inline Tensor guarded(DType dtype, int64_t elements) {
  const size_t page = sysconf(_SC_PAGESIZE), bytes = elements * size_of(dtype);
  const size_t mapped = (bytes / page + 2) * page;
  void* memory =
      mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  REQUIRE(memory != MAP_FAILED);
  std::byte* end = static_cast<std::byte*>(memory) + mapped - page;
  REQUIRE(mprotect(end, page, PROT_NONE) == 0);
  Tensor tensor = Tensor::view(end - bytes, dtype, {elements});
  tensor.owner = {memory, [mapped](void* own) { munmap(own, mapped); }};
  return tensor;
}

// Every byte is set, so a float that is never written reads as NaN.
inline Tensor blank(DType dtype, const Extents& sizes, Layout layout = Layout::dense) {
  Extents strides = sizes;
  int64_t stride = layout == Layout::stepped ? 2 : 1, span = 1;
  for (size_t i = 0; i < sizes.size(); ++i) {
    const size_t axis = layout == Layout::transposed ? i : sizes.size() - 1 - i;
    strides[axis] = layout == Layout::reversed ? -stride : stride;
    span += (sizes[axis] - 1) * stride;
    stride *= sizes[axis] + (layout == Layout::padded ? 3 : 0);
  }
  if (element_count(sizes) == 0) span = 0;
  Tensor tensor = guarded(dtype, span);
  std::memset(tensor.data, 0xff, span * size_of(dtype));
  if (layout == Layout::reversed) tensor.data = tensor.address(span - 1);
  tensor.sizes = sizes;
  tensor.strides = strides;
  return tensor;
}

// The same seed gives the same values in every layout.
template <class Distribution = std::normal_distribution<double>>
Tensor random(DType dtype, const Extents& sizes, Layout layout, unsigned seed,
              Distribution draw = Distribution(0, 2)) {
  Tensor tensor = blank(dtype, sizes, layout);
  std::minstd_rand engine(seed + 1);
  for_each_offset(sizes, tensor.strides,
                  [&](int64_t offset) { store_element(dtype, tensor.address(offset), draw(engine)); });
  return tensor;
}

inline std::vector<uint64_t> bits_of(const Tensor& tensor) {
  std::vector<uint64_t> bits;
  for_each_offset(tensor.sizes, tensor.strides, [&](int64_t offset) {
    std::memcpy(&bits.emplace_back(), tensor.address(offset), size_of(tensor.dtype));
  });
  return bits;
}

// The index of the first element that differs by more than `tolerance` times (floor + its size), or -1.
inline int64_t first_difference(const std::vector<double>& got, const std::vector<double>& expected,
                                double tolerance = 0, double floor = 0) {
  REQUIRE(got.size() == expected.size());
  for (size_t i = 0; i < got.size(); ++i) {
    const double a = got[i], b = expected[i];
    const bool same = (a == b && std::signbit(a) == std::signbit(b)) || (std::isnan(a) && std::isnan(b));
    if (!same && !(std::abs(a - b) < tolerance * (floor + std::abs(b)) && std::isfinite(b))) {
      UNSCOPED_INFO("got " << a << " for " << b);
      return static_cast<int64_t>(i);
    }
  }
  return -1;
}

// Two roundings to storage, and a few in the compute type.
inline double tolerance_of(DType dtype) {
  return 2 * format_of(dtype).unit_roundoff + 32 * format_of(compute_type(dtype)).unit_roundoff;
}

inline const Attributes& usual_attributes() {
  static const Attributes attributes{{"dim", int64_t{-1}},
                                     {"eps", 1e-5},
                                     {"approximate", std::string("tanh")},
                                     {"alpha", 0.7},
                                     {"beta", -0.3},
                                     {"threshold", 20.0},
                                     {"min_val", -1.0},
                                     {"max_val", 2.0},
                                     {"negative_slope", 0.1},
                                     {"order", int64_t{3}},
                                     {"lower", 0.1},
                                     {"upper", 0.4},
                                     {"scale", 1.3},
                                     {"slope", 0.2},
                                     {"offset", 0.5},
                                     {"min", -1.0},
                                     {"max", 2.0},
                                     {"lambd", 0.5},
                                     {"value", 0.25},
                                     {"scale_a", 0.67},
                                     {"scale_b", 1.7},
                                     {"decimals", int64_t{1}},
                                     {"n", int64_t{2}}};
  return attributes;
}

inline void run_on_cpu(std::string_view op, const Tensors& inputs, const Tensors& outputs,
                       const Attributes& attributes = usual_attributes()) {
  const Kernel kernel = find_kernel(op, Device::cpu);
  REQUIRE(kernel != nullptr);
  kernel({inputs, outputs, attributes});
}

// An op's operands: 'x' has the full shape and 'w' is as long as a row.
struct Signature {
  std::string_view op, inputs, outputs;

  Tensors make_inputs(DType dtype, const Extents& sizes, Layout layout) const {
    Tensors tensors;
    for (const char kind : inputs)
      tensors.push_back(random(dtype, sizes_of(kind, sizes), layout, tensors.size()));
    return tensors;
  }
  Tensors make_outputs(DType dtype, const Extents& sizes, Layout layout) const {
    Tensors tensors;
    for (const char kind : outputs) tensors.push_back(blank(dtype, sizes_of(kind, sizes), layout));
    return tensors;
  }
  static Extents sizes_of(char kind, const Extents& sizes) {
    return kind == 'w' ? Extents{sizes.back()} : sizes;
  }
};

// Puts the instruction set and the thread count back when it goes.
struct MachineKeeper {
  Isa isa = active_isa();
  int threads = thread_count();

  ~MachineKeeper() {
    use_isa(isa);
    use_threads(threads);
  }
};

}  // namespace prim::kernel_tests
