#include "prim/checker/judge/screen.h"

namespace prim::PRIM_ISA {
namespace {

// 2 / 2^floor(log2(size)), by negating the exponent.
double twice_over_binade(double size) {
  constexpr uint64_t exponent = 0x7ff0000000000000;
  return __builtin_bit_cast(double, ~__builtin_bit_cast(uint64_t, size) & exponent);
}

double larger(double a, double b) { return a > b ? a : b; }

Screened screen(const double* got, const double* exact, const double* residue, const double* scale,
                const ScreenLimits& given, double* ulps, int64_t count) {
  const ScreenLimits limits = given;
  const double per_binade = 0.25 / limits.unit_roundoff;
  const double signed_zeros = limits.signed_zeros ? 1 : 0;
  double worst = 0;
  double least = 0;
#pragma omp simd reduction(max : worst) reduction(min : least)
  for (int64_t i = 0; i < count; ++i) {
    const double size = larger(__builtin_fabs(exact[i]), limits.smallest_normal);
    const double error = __builtin_fabs(got[i] - exact[i] - residue[i]);
    const double plain = error * twice_over_binade(size) * per_binade;
    const double scaled = error * twice_over_binade(larger(__builtin_fabs(scale[i]), size)) * per_binade;
    const double sign = __builtin_copysign(1.0, exact[i]);
    const bool wrong_zero = (got[i] == 0) & (__builtin_copysign(signed_zeros, got[i]) * sign < 0);
    const bool close = (plain <= limits.ulps) & (size < limits.overflow) & !wrong_zero;
    const bool same_special = ((size >= limits.overflow) & (got[i] * sign == __builtin_inf())) |
                              ((got[i] != got[i]) & (exact[i] != exact[i]));
    const double result = close ? scaled : (same_special ? 0 : -1);
    ulps[i] = result;
    worst = larger(worst, result);
    least = least < result ? least : result;
  }
  return {worst, least < 0};
}

}  // namespace

const ScreenLoops screen_loops{screen};

}  // namespace prim::PRIM_ISA
