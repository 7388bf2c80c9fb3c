#include <algorithm>
#include <limits>

#include "tests/kernels/support.h"

namespace prim::kernel_tests {
namespace {

template <class T>
double saturated(double x) {
  using Limits = std::numeric_limits<T>;
  return std::isnan(x)
             ? 0
             : std::clamp<double>(std::trunc(x), Limits::lowest(), static_cast<double>(Limits::max())) + 0.0;
}

template <class T>
double to_integer(DType from, double x) {
  return is_float(from) ? saturated<T>(x) : static_cast<double>(static_cast<T>(static_cast<int64_t>(x)));
}

double converted(DType from, DType to, double x) {
  switch (to) {
    case DType::boolean: return x != 0 ? 1 : 0;
    case DType::i8: return to_integer<int8_t>(from, x);
    case DType::u8: return to_integer<uint8_t>(from, x);
    case DType::i32: return to_integer<int32_t>(from, x);
    case DType::i64: return to_integer<int64_t>(from, x);
    default: return round_to(to, x);
  }
}

void check_conversion(const Tensor& x, DType to) {
  std::vector<double> expected = x.values();
  for (double& value : expected) value = converted(x.dtype, to, value);
  const MachineKeeper keeper;
  for (const Isa isa : supported_isas()) {
    CAPTURE(name_of(x.dtype), name_of(to), name_of(isa));
    use_isa(isa);
    const Tensor result = blank(to, x.sizes);
    run_on_cpu("convert", {x}, {result});
    CHECK(first_difference(result.values(), expected) == -1);
  }
}

TEST_CASE("convert takes every dtype to every other", "[kernels]") {
  std::vector<double> values{NAN};
  for (const double size : {0.0, 1e-320, 1e-40, 3e-8, 0.5, 1.0, 2.75, 127.0, 128.0, 255.5, 257.0, 2049.0,
                            65520.0, 0x1p31, 0x1p40 + 5, 0x1p63, 1e39, HUGE_VAL}) {
    values.insert(values.end(), {size, -size});
  }
  for (int from = 0; from < 9; ++from) {
    const auto dtype = static_cast<DType>(from);
    std::vector<double> held = values;
    // 2^63 itself is not an i64.
    for (double& value : held)
      value = converted(DType::f64, dtype, is_float(dtype) ? value : std::min(value, 0x1p62));
    const Tensor x = Tensor::of(dtype, {std::ssize(held)}, held);
    for (int to = 0; to < 9; ++to) check_conversion(x, static_cast<DType>(to));
  }
}

TEST_CASE("convert rounds once, to nearest even, around every 16-bit number", "[kernels]") {
  for (const DType narrow : {DType::f16, DType::bf16}) {
    std::vector<double> numbers(1 << 16);
    for (size_t bits = 0; bits < numbers.size(); ++bits) numbers[bits] = from_bits(narrow, bits);
    check_conversion(Tensor::of(narrow, {std::ssize(numbers)}, numbers), DType::f32);
    for (const DType wide : {DType::f32, DType::f64}) {
      std::vector<double> values;
      for (const double x : numbers) {
        if (!std::isfinite(x)) continue;
        const double tie = x + std::copysign(ulp(narrow, x) / 2, x);
        values.insert(values.end(), {x, neighbour(wide, tie, -1), tie, neighbour(wide, tie, 1)});
      }
      check_conversion(Tensor::of(wide, {std::ssize(values)}, values), narrow);
    }
  }
}

TEST_CASE("convert rounds a large integer once", "[kernels]") {
  // Just past a tie, by less than f64 can see.
  int64_t x[] = {(int64_t{1} << 60) + (int64_t{1} << 52) + 1, -(int64_t{1} << 60) - (int64_t{1} << 52) - 1};
  const Tensor result = blank(DType::bf16, {2});
  run_on_cpu("convert", {Tensor::view(x, DType::i64, {2})}, {result});
  CHECK(result.values() == std::vector<double>{0x1p60 + 0x1p53, -0x1p60 - 0x1p53});
}

TEST_CASE("convert to the same dtype keeps every bit", "[kernels]") {
  std::vector<uint16_t> bits(1 << 16);
  for (size_t i = 0; i < bits.size(); ++i) bits[i] = static_cast<uint16_t>(i);
  const Tensor x = Tensor::view(bits.data(), DType::f16, {256, 256});
  for (const Layout layout : layouts) {
    const Tensor result = blank(x.dtype, x.sizes, layout);
    run_on_cpu("convert", {x}, {result});
    CHECK((bits_of(result) == bits_of(x)));
  }
}

}  // namespace
}  // namespace prim::kernel_tests
