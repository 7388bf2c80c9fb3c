#include "prim/ir/dtype.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <vector>

#include "prim/ir/error.h"
#include "prim/ir/text.h"

namespace prim {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

// In the order of DType, the short name first.
constexpr std::array<std::array<std::string_view, 4>, 9> spellings{{
    {"f16", "float16", "fp16", "half"},
    {"bf16", "bfloat16"},
    {"f32", "float32", "fp32", "float"},
    {"f64", "float64", "fp64", "double"},
    {"i8", "int8"},
    {"u8", "uint8"},
    {"i32", "int32", "int"},
    {"i64", "int64", "long"},
    {"bool", "boolean"},
}};

constexpr std::array<FloatFormat, 4> formats{{
    {11, 0x1p-11, 0x1p-24, 0x1p-14, 65504},
    {8, 0x1p-8, 0x1p-133, 0x1p-126, 0x1.fep127},
    {24, 0x1p-24, 0x1p-149, 0x1p-126, std::numeric_limits<float>::max()},
    {53, 0x1p-53, 0x1p-1074, 0x1p-1022, std::numeric_limits<double>::max()},
}};

// Scaling by this moves an f16's exponent field onto an f64's, subnormals included.
constexpr double f16_rebias = 0x1p1008;

template <class T>
T read(const void* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

template <class T>
void write(void* address, T value) {
  std::memcpy(address, &value, sizeof value);
}

}  // namespace

std::string_view name_of(DType dtype) { return spellings.at(static_cast<size_t>(dtype))[0]; }

DType parse_dtype(std::string_view name) {
  const std::string wanted = lowercase(trim(name));
  std::vector<std::string> choices;
  for (size_t i = 0; i < spellings.size(); ++i) {
    for (const std::string_view spelling : spellings[i]) {
      if (spelling.empty()) continue;
      if (spelling == wanted) return static_cast<DType>(i);
      choices.emplace_back(spelling);
    }
  }
  throw unknown_name("dtype", name, choices);
}

const FloatFormat& format_of(DType dtype) {
  if (!is_float(dtype)) fail("{} is not a float type; use f16, bf16, f32 or f64", name_of(dtype));
  return formats[static_cast<size_t>(dtype)];
}

double ulp(DType dtype, double value) {
  const FloatFormat& format = format_of(dtype);
  const double magnitude = std::clamp(std::abs(value), format.smallest_normal, format.largest);
  const auto binade = std::bit_cast<double>(std::bit_cast<uint64_t>(magnitude) & 0x7ff0000000000000);
  return binade * (2 * format.unit_roundoff);
}

double round_to(DType dtype, double value) {
  if (dtype == DType::f64 || !std::isfinite(value)) return value;
  if (dtype == DType::f32) return static_cast<float>(value);
  const double gap = ulp(dtype, value);
  const double rounded = std::rint(value / gap) * gap;
  return std::abs(rounded) > format_of(dtype).largest ? std::copysign(infinity, value) : rounded;
}

double neighbour(DType dtype, double value, int64_t steps) {
  if (std::isnan(value)) return value;
  const auto last = static_cast<int64_t>(to_bits(dtype, infinity));
  const auto place = static_cast<int64_t>(to_bits(dtype, std::abs(value)));
  const int64_t moved = std::clamp((value < 0 ? -place : place) + steps, -last, last);
  return std::copysign(from_bits(dtype, std::abs(moved)), static_cast<double>(moved));
}

double from_bits(DType dtype, uint64_t bits) {
  switch (dtype) {
    case DType::f16: {
      const uint64_t body = bits & 0x7fff;
      const uint64_t sign = (bits & 0x8000) << 48;
      if (body >= 0x7c00) return std::bit_cast<double>(sign | 0x7ff0000000000000 | body << 42);
      return std::bit_cast<double>(sign | body << 42) * f16_rebias;
    }
    case DType::bf16: return std::bit_cast<float>(static_cast<uint32_t>(bits << 16));
    case DType::f32: return std::bit_cast<float>(static_cast<uint32_t>(bits));
    default: return std::bit_cast<double>(bits);
  }
}

uint64_t to_bits(DType dtype, double value) {
  value = round_to(dtype, value);
  switch (dtype) {
    case DType::f16: {
      const auto wide = std::bit_cast<uint64_t>(value / f16_rebias);
      return (wide >> 48 & 0x8000) | (wide >> 42 & 0x7fff);
    }
    case DType::bf16: return std::bit_cast<uint32_t>(static_cast<float>(value)) >> 16;
    case DType::f32: return std::bit_cast<uint32_t>(static_cast<float>(value));
    default: return std::bit_cast<uint64_t>(value);
  }
}

double load_element(DType dtype, const void* address) {
  switch (dtype) {
    case DType::f16:
    case DType::bf16: return from_bits(dtype, read<uint16_t>(address));
    case DType::f32: return read<float>(address);
    case DType::f64: return read<double>(address);
    case DType::i8: return read<int8_t>(address);
    case DType::u8:
    case DType::boolean: return read<uint8_t>(address);
    case DType::i32: return read<int32_t>(address);
    case DType::i64: return static_cast<double>(read<int64_t>(address));
  }
  throw InternalError("no such dtype");
}

void store_element(DType dtype, void* address, double value) {
  switch (dtype) {
    case DType::f16:
    case DType::bf16: return write(address, static_cast<uint16_t>(to_bits(dtype, value)));
    case DType::f32: return write(address, static_cast<float>(value));
    case DType::f64: return write(address, value);
    case DType::i8: return write(address, static_cast<int8_t>(value));
    case DType::u8: return write(address, static_cast<uint8_t>(value));
    case DType::i32: return write(address, static_cast<int32_t>(value));
    // The highest i64 reads as the double 2^63, which is beyond it.
    case DType::i64: return write(address, value >= 0x1p63 ? INT64_MAX : static_cast<int64_t>(value));
    case DType::boolean: return write(address, value != 0);
  }
}

std::string format_number(DType dtype, double value) {
  if (std::isnan(value)) return "nan";
  return compute_type(dtype) == DType::f32 ? fmt::format("{}", static_cast<float>(value))
                                           : fmt::format("{}", value);
}

}  // namespace prim
