// Element types, and the scalar conversions that define them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace prim {

enum class DType : uint8_t { f16, bf16, f32, f64, i8, u8, i32, i64, boolean };

inline constexpr std::array float_dtypes{DType::f16, DType::bf16, DType::f32, DType::f64};

constexpr bool is_float(DType dtype) { return dtype <= DType::f64; }

constexpr size_t size_of(DType dtype) {
  constexpr std::array<size_t, 9> sizes{2, 2, 4, 8, 1, 1, 4, 8, 1};
  return sizes[static_cast<size_t>(dtype)];
}

// f16 and bf16 only store numbers: arithmetic on them is done in f32 and rounded once.
constexpr DType compute_type(DType dtype) { return dtype <= DType::bf16 ? DType::f32 : dtype; }

std::string_view name_of(DType dtype);

// Takes the short names and the frameworks' spellings (float32, fp32, half), in either case.
DType parse_dtype(std::string_view name);

struct FloatFormat {
  int digits;  // of the significand, the hidden bit included
  double unit_roundoff;
  double smallest_subnormal;
  double smallest_normal;
  double largest;
};

const FloatFormat& format_of(DType dtype);

// The gap between the numbers of a float type around `value`.
double ulp(DType dtype, double value);

// `value` rounded once, to nearest even, to a float type.
double round_to(DType dtype, double value);

// The number of a float type that lies `steps` places above `value`, stopping at the infinities.
double neighbour(DType dtype, double value, int64_t steps);

// Between a float type's numbers and their bit patterns. Encoding rounds as round_to does.
double from_bits(DType dtype, uint64_t bits);
uint64_t to_bits(DType dtype, double value);

// One element of any type in host memory.
double load_element(DType dtype, const void* address);
void store_element(DType dtype, void* address, double value);

// Short text that reads back as the same number of the float type.
std::string format_number(DType dtype, double value);

}  // namespace prim
