// The gamma and Bessel families.
#include "prim/composite_rules/functions.h"

namespace prim {

// e^-a I_n(a) sqrt(2 pi a) is a series in 1 / a, whose term j gains (2j - 1)^2 - 4n^2 over 8j on the last.
Value functions::far_scaled_bessel(int64_t n, Value a, int64_t order) {
  const Value inverse = 1 / a;
  Value series = full_like(a, 1);
  for (int64_t j = 22 + 2 * order; j > 0; --j) {
    const Real gain =
        Real(static_cast<double>(((2 * j - 1) * (2 * j - 1) - 4 * n * n) * (2 * (j + order) - 1))) /
        static_cast<double>(8 * j * (2 * j - 1));
    series = 1 + gain * inverse * series;
  }
  Value result = series / (sqrt(a) * (constants::sqrt2() * constants::sqrt_pi()));
  for (int64_t k = 0; k < order; ++k) result = result * (-0.5 - static_cast<double>(k)) / a;
  return result;
}

namespace {

constexpr int64_t most_gamma_dimensions = 256;

Value scaled_bessel(int64_t n, Value a) {
  const Value near = min(a, functions::bessel_far);
  return where(a > functions::bessel_far, functions::far_scaled_bessel(n, a, 0),
               exp(-near) * bessel_i(near, n));
}

void declare_gamma(Catalogue& ops) {
  ops.add({.name = "digamma",
           .aliases = {"psi"},
           .summary = "the derivative of lgamma",
           .notes = "-inf at 0, inf at -0, and NaN at the negative integers.",
           .rule = [](Value x) { return polygamma(0, x); }});

  ops.add({.name = "mvlgamma",
           .aliases = {"multigammaln"},
           .summary = "p (p - 1) / 4 * log(pi), plus the sum of lgamma(x - j / 2) for j from 0 to p - 1",
           .notes =
               "NaN below (p - 1) / 2, where the function is not defined and PyTorch leaves the result open.",
           .inputs = {{.name = "x", .domain = {1}}},
           .attributes = {{"p", int64_t{2}, {int64_t{3}}}},
           .validate =
               [](const Attributes& a) {
                 if (a.integer("p") < 1 || a.integer("p") > most_gamma_dimensions)
                   fail("mvlgamma: p is {}; it must be 1 to {}", a.integer("p"), most_gamma_dimensions);
               },
           .rule =
               [](Value x, const Attributes& a) {
                 const auto p = static_cast<double>(a.integer("p"));
                 Value total = lgamma(x);
                 for (int64_t j = 1; j < a.integer("p"); ++j)
                   total = total + lgamma(x - static_cast<double>(j) / 2);
                 return where(x < (p - 1) / 2, std::nan(""),
                              total + log(full_like(x, constants::pi())) * (p * (p - 1) / 4));
               }});
}

void declare_bessel(Catalogue& ops) {
  ops.add({.name = "i0",
           .summary = "modified Bessel function of the first kind, of order 0",
           .rule = [](Value x) { return bessel_i(x, 0); }});

  ops.add({.name = "i1",
           .summary = "modified Bessel function of the first kind, of order 1",
           .rule = [](Value x) { return bessel_i(x, 1); }});

  ops.add({.name = "i0e",
           .summary = "e^-|x| * i0(x), which does not overflow",
           .notes = "It has a kink at 0, where the slope is 0. Beyond 28 the rule is an asymptotic series, "
                    "good to 2^-60.",
           .rule = [](Value x) { return scaled_bessel(0, abs(x)); }});

  ops.add({.name = "i1e",
           .summary = "e^-|x| * i1(x), which does not overflow",
           .notes = "Its curvature jumps at 0, where it is 0. Beyond 28 the rule is an asymptotic series, "
                    "good to 2^-60.",
           .rule = [](Value x) { return copysign(scaled_bessel(1, abs(x)), x); }});
}

}  // namespace

void declare_special_functions(Catalogue& catalogue) {
  declare_logarithms(catalogue);
  declare_gamma(catalogue);
  declare_bessel(catalogue);
  declare_normal_functions(catalogue);
}

}  // namespace prim
