#include "prim/backends/reference/double_loops.h"

#include <cmath>

#if defined(__AVX512F__)
#include <sleef.h>
#define PRIM_FUNCTION(name, ulps) vectors<__m512d, Sleef_##name##d8_##ulps##avx512f>
#elif defined(__AVX2__)
#include <sleef.h>
#define PRIM_FUNCTION(name, ulps) vectors<__m256d, Sleef_##name##d4_##ulps##avx2>
#else
#define PRIM_FUNCTION(name, ulps) vectors<double, ::name>
#endif

namespace prim::PRIM_ISA {
namespace {

template <class Vector>
constexpr int64_t lanes_of = sizeof(Vector) / 8;

template <class Vector, auto function>
void vectors(const double* from, double* to, int64_t count) {
  constexpr auto lanes = lanes_of<Vector>;
  for (int64_t i = 0; i < count; i += lanes) {
    Vector lane;
    __builtin_memcpy(&lane, from + i, sizeof lane);
    lane = function(lane);
    __builtin_memcpy(to + i, &lane, sizeof lane);
  }
}

template <class Vector, auto function>
void vectors(const double* a, const double* b, double* to, int64_t count) {
  constexpr auto lanes = lanes_of<Vector>;
  for (int64_t i = 0; i < count; i += lanes) {
    Vector first, second;
    __builtin_memcpy(&first, a + i, sizeof first);
    __builtin_memcpy(&second, b + i, sizeof second);
    first = function(first, second);
    __builtin_memcpy(to + i, &first, sizeof first);
  }
}

// NaN if either is, and +0 is above -0.
double larger(double a, double b) {
  const double tied = __builtin_copysign(1.0, a) < 0 ? b : a;
  return a > b ? a : (a < b ? b : (a == b ? tied : a + b));
}

void map(Primitive primitive, const double* a, const double* b, const double* c, double* to, int64_t count) {
  const int64_t padded = (count + double_group - 1) / double_group * double_group;
  const auto each = [=](auto function) {
#pragma omp simd
    for (int64_t i = 0; i < padded; ++i) to[i] = function(a[i], b[i], c[i]);
  };
  using D = double;
  switch (primitive) {
    case Primitive::add: return each([](D x, D y, D) { return x + y; });
    case Primitive::sub: return each([](D x, D y, D) { return x - y; });
    case Primitive::mul: return each([](D x, D y, D) { return x * y; });
    case Primitive::div: return each([](D x, D y, D) { return x / y; });
    case Primitive::neg: return each([](D x, D, D) { return -x; });
    case Primitive::abs: return each([](D x, D, D) { return __builtin_fabs(x); });
    case Primitive::floor: return each([](D x, D, D) { return __builtin_floor(x); });
    case Primitive::sqrt: return each([](D x, D, D) { return __builtin_sqrt(x); });
    case Primitive::copysign: return each([](D x, D y, D) { return __builtin_copysign(x, y); });
    case Primitive::maximum: return each([](D x, D y, D) { return larger(x, y); });
    case Primitive::minimum: return each([](D x, D y, D) { return -larger(-x, -y); });
    case Primitive::lt: return each([](D x, D y, D) { return x < y ? 1.0 : 0.0; });
    case Primitive::le: return each([](D x, D y, D) { return x <= y ? 1.0 : 0.0; });
    case Primitive::eq: return each([](D x, D y, D) { return x == y ? 1.0 : 0.0; });
    case Primitive::where: return each([](D mask, D x, D y) { return mask != 0 ? x : y; });
    case Primitive::exp: return PRIM_FUNCTION(exp, u10)(a, to, count);
    case Primitive::expm1: return PRIM_FUNCTION(expm1, u10)(a, to, count);
    case Primitive::log2: return PRIM_FUNCTION(log2, u10)(a, to, count);
    case Primitive::log1p: return PRIM_FUNCTION(log1p, u10)(a, to, count);
    case Primitive::erf: return PRIM_FUNCTION(erf, u10)(a, to, count);
    case Primitive::erfc: return PRIM_FUNCTION(erfc, u15)(a, to, count);
    case Primitive::sin: return PRIM_FUNCTION(sin, u10)(a, to, count);
    case Primitive::cos: return PRIM_FUNCTION(cos, u10)(a, to, count);
    case Primitive::atan2: return PRIM_FUNCTION(atan2, u10)(a, b, to, count);
    case Primitive::pow: return PRIM_FUNCTION(pow, u10)(a, b, to, count);
    // The C library's: SLEEF's fmod is undefined for a huge quotient.
    case Primitive::fmod: return vectors<double, ::fmod>(a, b, to, count);
    default: __builtin_trap();  // the machine does the others itself
  }
}

void widen(const float* from, double* to, int64_t count) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) to[i] = from[i];
}

#if defined(__AVX512F__)
using Lanes = __m512d;
#elif defined(__AVX2__)
using Lanes = __m256d;
#else
using Lanes = double __attribute__((vector_size(16)));
#endif
constexpr int64_t panel_width = 2 * sizeof(Lanes) / sizeof(double);
constexpr int64_t panel_depth = 256;

// Adds the product of `height` rows of a with a panel of b to `width` columns of `to`. The sums stay in
// registers.
template <int height>
void add_tile(const double* a, int64_t a_pitch, const Lanes (*panel)[2], int64_t depth, double* to,
              int64_t to_pitch, int64_t width) {
  Lanes sums[height][2] = {};
  for (int64_t k = 0; k < depth; ++k) {
#pragma GCC unroll 4
    for (int row = 0; row < height; ++row) {
      sums[row][0] += panel[k][0] * a[row * a_pitch + k];
      sums[row][1] += panel[k][1] * a[row * a_pitch + k];
    }
  }
#pragma GCC unroll 4
  for (int row = 0; row < height; ++row) {
    const Lanes pair[2] = {sums[row][0], sums[row][1]};
    double line[panel_width];
    __builtin_memcpy(line, pair, sizeof line);
#pragma omp simd
    for (int64_t i = 0; i < width; ++i) to[row * to_pitch + i] += line[i];
  }
}

void multiply(const double* a, const double* b, double* to, int64_t rows, int64_t depth, int64_t columns) {
  __builtin_memset(to, 0, rows * columns * sizeof(double));
  Lanes panel[panel_depth][2] = {};
  for (int64_t k = 0; k < depth; k += panel_depth) {
    const int64_t deep = depth - k < panel_depth ? depth - k : panel_depth;
    for (int64_t column = 0; column < columns; column += panel_width) {
      const int64_t width = columns - column < panel_width ? columns - column : panel_width;
      for (int64_t i = 0; i < deep; ++i)
        __builtin_memcpy(panel[i], b + (k + i) * columns + column, width * sizeof(double));
      for (int64_t row = 0; row < rows;) {
        const bool tall = row + 4 <= rows;
        (tall ? add_tile<4> : add_tile<1>)(a + row * depth + k, depth, panel, deep,
                                           to + row * columns + column, columns, width);
        row += tall ? 4 : 1;
      }
    }
  }
}

}  // namespace

const DoubleLoops double_loops{map, widen, multiply};

}  // namespace prim::PRIM_ISA
