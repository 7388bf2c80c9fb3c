#include "prim/vjp/special_vjps.h"

#include <numbers>

#include "prim/composite_rules/functions.h"

namespace prim {
namespace {

using Derivative = std::function<Value(Value x, int64_t order)>;

// Makes derivative(x, 1) the op's slope, derivative(x, 2) the slope of that, and so on.
void define_by_order(Catalogue& ops, const std::string& op, const Derivative& derivative) {
  const std::string name = op + "_derivative";
  const auto at = [name](Value x, int64_t order) { return call(name, {x}, {{"order", order}}); };
  ops.add(
      {.name = name,
       .summary = "a derivative of " + op,
       .attributes = {{"order", int64_t{1}}},
       .listed = false,
       .rule = [=](Value x, const Attributes& a) { return derivative(x, a.integer("order")); },
       .vjp = [=](Value x, Value dy, const Attributes& a) { return dy * at(x, a.integer("order") + 1); }});
  ops.edit(op).vjp = [=](Value x, Value dy) { return dy * at(x, 1); };
}

// In pairs, so that the error grows with the logarithm of the count.
Value sum_of(std::span<const Value> terms) {
  const size_t half = terms.size() / 2;
  return half == 0 ? terms[0] : sum_of(terms.first(half)) + sum_of(terms.subspan(half));
}

double binomial(int64_t n, int64_t k) {
  return k == 0 ? 1 : binomial(n - 1, k - 1) * static_cast<double>(n) / static_cast<double>(k);
}

// An odd function, from its value at |x|.
Value made_odd(Value x, Value value) { return where(x < 0, -value, where(equal(x, 0), 0, value)); }

// Term j of sinc's derivative k is (-pi^2)^j x^(2j - k) / ((2j + 1) (2j - k)!).
Value sinc_series(Value a, int64_t order) {
  const Real minus_pi_squared = -constants::pi() * constants::pi();
  const int64_t first = (order + 1) / 2;
  Value series = full_like(a, 1);
  for (int64_t j = first + 11; j >= first; --j) {
    const auto below = static_cast<double>((2 * j + 3) * (2 * j - order + 1) * (2 * j - order + 2));
    series = 1 + minus_pi_squared * static_cast<double>(2 * j + 1) / below * square(a) * series;
  }
  const Real leading = Real::power(Real::pi, static_cast<int>(4 * first)) * (first % 2 == 0 ? 1 : -1) /
                       static_cast<double>(2 * first + 1);
  return order % 2 == 0 ? leading * series : leading * series * a;
}

// Away from 0, by Leibniz's rule on x sinc(x) = sin(pi x) / pi.
Value sinc_derivative(Value x, int64_t order) {
  const Value a = abs(x);
  const auto [sine, cosine] = functions::half_turns(a);
  Value far = sine / (a * constants::pi());
  for (int64_t k = 1; k <= order; ++k) {
    const Real size = Real::power(Real::pi, static_cast<int>(2 * k - 2)) * (k % 4 < 2 ? 1 : -1);
    far = (size * (k % 2 == 0 ? sine : cosine) - static_cast<double>(k) * far) / a;
  }
  const Value value = where(a < 0.5, sinc_series(a, order), where(equal(a, HUGE_VAL), 0, far));
  return order % 2 == 0 ? value : made_odd(x, value);
}

// Derivative k of e^-a I_n(a) is the mean of cos(nt) w^k e^(aw) over t in [0, pi], where w = cos(t) - 1. The
// integrand is periodic, so the midpoint rule converges faster than any power. n is 0 or 1.
Value scaled_bessel_derivative(int64_t n, Value x, int64_t order) {
  constexpr int points = 32;
  const Value a = abs(x), near = min(a, functions::bessel_far);
  Values terms;
  for (int j = 0; j < points; ++j) {
    const long double t = std::numbers::pi_v<long double> * (j + 0.5L) / points;
    const long double w = -2 * std::sin(t / 2) * std::sin(t / 2);
    const long double weight = (n == 0 ? 1 : std::cos(t)) * std::pow(w, order) / points;
    terms.push_back(static_cast<double>(weight) * exp(near * static_cast<double>(w)));
  }
  const Value value =
      where(a > functions::bessel_far, functions::far_scaled_bessel(n, a, order), sum_of(terms));
  return (n + order) % 2 == 0 ? value : made_odd(x, value);
}

// For x <= 0, cumulant number `order` >= 2 of the density e^(xt - t^2 / 2) on t > 0. The moments are sums by
// the trapezoidal rule in u, where t = unit * e^(u - e^-u), so that both ends fall off doubly exponentially.
Value truncated_normal_cumulant(Value x, int64_t order) {
  const Value unit = 1 / (3 - x), linear = 3 * unit - 1, quadratic = square(unit) * -0.5;
  std::vector<double> places;
  Values weights, terms;
  for (int j = -36; j <= 41; ++j) {
    const long double u = j * 0.1L, place = std::exp(u - std::exp(-u));
    const double t = places.emplace_back(static_cast<double>(place));
    weights.push_back(static_cast<double>(place * (1 + std::exp(-u))) * exp(t * (linear + t * quadratic)));
    terms.push_back(weights.back() * t);
  }
  const Value mass = sum_of(weights), mean = sum_of(terms) / mass;
  Values moments(order + 1), cumulants(order + 1);
  for (int64_t k = 1; k <= order; ++k) {
    for (size_t j = 0; j < places.size(); ++j) weights[j] = weights[j] * (places[j] - mean);
    cumulants[k] = moments[k] = sum_of(weights) / mass;
    for (int64_t i = 2; i + 2 <= k; ++i)
      cumulants[k] = cumulants[k] - binomial(k - 1, i - 1) * cumulants[i] * moments[k - i];
  }
  Value cumulant = cumulants[order];
  for (int64_t k = 0; k < order; ++k) cumulant = cumulant * unit;
  return cumulant;
}

// The slope m obeys m' = -x m - m^2, whose derivatives cancel below 0. There, log_ndtr(x) + x^2 / 2 is the
// generating function of the cumulants above.
Value log_ndtr_derivative(Value x, int64_t order) {
  const Real peak = 1 / (constants::sqrt2() * constants::sqrt_pi());
  const Value t = clamp(x, 0, tail_limit);
  Values slopes{peak * exp(square(t) * -0.5) / normal_cdf(t)};
  if (order == 1)
    return where(x < 0, 2 * peak / call("erfcx", {abs(x) * (1 / constants::sqrt2())}), slopes[0]);
  for (int64_t k = 0; k + 1 < order; ++k) {
    Value next = k == 0 ? t * slopes[0] : t * slopes[k] + static_cast<double>(k) * slopes[k - 1];
    for (int64_t i = 0; i <= k; ++i) next = next + binomial(k, i) * slopes[i] * slopes[k - i];
    slopes.push_back(-next);
  }
  const Value cumulant = truncated_normal_cumulant(min(x, 0), order);
  return where(x < 0, order == 2 ? cumulant - 1 : cumulant, slopes.back());
}

// The slope s = sqrt(2 pi) e^(y^2 / 2) is taken through erfcx, which does not magnify the error of y. Since
// s' = y s^2, derivative k is s^k P(y), and the next P is P' + k y P.
Value ndtri_derivative(Value p, int64_t order) {
  const Value y = call("ndtri", {p}), q = min(p, 1 - p);
  const Value mills =
      call("erfcx", {abs(y) * (1 / constants::sqrt2())}) * (constants::sqrt_pi() / constants::sqrt2());
  const Value slope = where(equal(q, 0), HUGE_VAL, mills / q);
  std::vector<double> coefficients(order + 1);
  coefficients[0] = 1;
  for (int64_t k = 1; k < order; ++k) {
    for (int64_t i = k % 2; i <= k; i += 2)
      coefficients[i] = static_cast<double>(i + 1) * coefficients[i + 1] +
                        (i > 0 ? static_cast<double>(k) * coefficients[i - 1] : 0);
  }
  Value result = full_like(p, coefficients[order - 1]);
  for (int64_t i = order - 3; i >= 0; i -= 2) result = result * square(y) + coefficients[i];
  if (order % 2 == 0) result = result * y;
  for (int64_t k = 0; k < order; ++k) result = result * slope;
  return result;
}

}  // namespace

void define_special_vjps(Catalogue& ops) {
  define_by_order(ops, "sinc", sinc_derivative);
  define_by_order(ops, "i0e", std::bind_front(scaled_bessel_derivative, 0));
  define_by_order(ops, "i1e", std::bind_front(scaled_bessel_derivative, 1));
  define_by_order(ops, "erfcx", functions::erfcx_derivative);
  define_by_order(ops, "log_ndtr", log_ndtr_derivative);
  define_by_order(ops, "ndtri", ndtri_derivative);
}

}  // namespace prim
