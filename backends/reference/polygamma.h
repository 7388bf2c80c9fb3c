// The derivatives of log gamma, in doubles or at any precision. MPFR has only the first.
#pragma once

#include <cmath>
#include <vector>

namespace prim {

// Enough for the asymptotic series at this precision.
inline long bernoulli_count(int bits) { return bits / 7 + 16; }

// B(2k) for k = 1 to count, from the tangent numbers, whose recurrence has only positive terms.
template <class Number>
std::vector<Number> even_bernoulli_numbers(long count, const Number& one) {
  using std::abs;
  std::vector<Number> numbers{one};
  for (long k = 1; k < count; ++k) numbers.push_back(numbers.back() * k);
  for (long k = 1; k < count; ++k) {
    for (long j = k; j < count; ++j) numbers[j] = numbers[j - 1] * (j - k) + numbers[j] * (j - k + 2);
  }
  Number power_of_four = one;
  for (long k = 0; k < count; ++k) {
    power_of_four = power_of_four * -4;
    numbers[k] = numbers[k] * (-2 * k - 2) / (power_of_four * (abs(power_of_four) - one));
  }
  return numbers;
}

template <class Number>
Number raised(Number base, long exponent) {
  if (exponent == 1) return base;
  const Number even = raised(base * base, exponent / 2);
  return exponent % 2 == 0 ? even : even * base;
}

// Polygamma n at a finite x > -1 other than 0, to a few units of `epsilon`, which is 2^-bits; absolute ones
// if n is 0.
template <class Number>
Number polygamma_of_positive(long n, Number x, int bits, const Number& epsilon,
                             const std::vector<Number>& bernoulli) {
  using std::abs, std::log;
  const Number one = epsilon / epsilon;
  // The terms of the Hurwitz zeta function, until its asymptotic series will do for the rest.
  Number near = one * 0;
  // They are added as fractions, which saves a division each, in groups that a double's range can hold.
  for (const double far = bits * (bits > 64 ? 0.3 : 0.17) + static_cast<double>(n); !(x > far);) {
    Number above = one, below = raised(x, n + 1);
    x = x + one;
    for (int k = 1; k < 5; ++k, x = x + one) {
      const Number power = raised(x, n + 1);
      above = above * power + below;
      below = below * power;
    }
    near = near + above / below;
  }
  const Number inverse = one / x, inverse_square = inverse * inverse;
  Number rest = (n == 0 ? -log(x) : one / n) + inverse / 2;
  Number factor = inverse_square * (n + 1) / 2;
  for (long k = 1; k <= std::ssize(bernoulli); ++k) {
    const Number term = factor * bernoulli[k - 1];
    rest = rest + term;
    if (epsilon > abs(term)) break;
    factor = factor * (inverse_square * ((2 * k + n) * (2 * k + n + 1)) / ((2 * k + 1) * (2 * k + 2)));
  }
  for (long k = 1; k <= n; ++k) {
    near = near * k;
    rest = rest * k * inverse;
  }
  return n % 2 == 0 ? -(near + rest) : near + rest;
}

// Derivative n of pi cot(pi x), for 0 < |x| <= 1/2. It is a polynomial in the cotangent whose terms have one
// sign.
template <class Number>
Number cotangent_derivative(long n, const Number& x, const Number& pi) {
  using std::abs, std::tan;
  const Number one = pi / pi;
  const Number cot = abs(x) > 0.25 ? tan(pi * (one / 2 - abs(x))) * (x > 0.0 ? 1 : -1) : one / tan(pi * x);
  if (n == 0) return cot * pi;
  // The coefficients of successive derivatives have alternate parities, and so share one list.
  std::vector<Number> coefficients(n + 3, one * 0);
  coefficients[1] = one;
  for (long order = 1; order <= n; ++order) {
    for (long power = (order + 1) % 2; power <= order + 1; power += 2) {
      coefficients[power] = coefficients[power + 1] * (power + 1);
      if (power > 1) coefficients[power] = coefficients[power] + coefficients[power - 1] * (power - 1);
    }
  }
  Number total = coefficients[n + 1];
  for (long power = n - 1; power >= 0; power -= 2) total = total * cot * cot + coefficients[power];
  return (n % 2 == 0 ? total * cot : -total) * raised(pi, n + 1);
}

// At 0, the infinities, NaN and the negative integers. At the last, the two sides of an even order go to
// opposite infinities, and the value is PyTorch's.
inline double polygamma_at_edge(long n, double x) {
  const double sign = n % 2 == 0 ? -1 : 1;
  if (x == 0) return n % 2 == 0 ? -1 / x : HUGE_VAL;
  if (x == HUGE_VAL) return n == 0 ? x : sign * 0.0;
  return n == 0 || !std::isfinite(x) ? std::nan("") : sign * HUGE_VAL;
}

}  // namespace prim
