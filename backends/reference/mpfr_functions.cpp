#include "prim/backends/reference/mpfr_functions.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "prim/backends/reference/bessel.h"
#include "prim/backends/reference/erfinv.h"
#include "prim/backends/reference/polygamma.h"

namespace prim::big {
namespace {

int working_bits(mpfr_srcptr result) { return static_cast<int>(mpfr_get_prec(result)) + guard_bits; }

Big epsilon(int bits) { return Big(1, bits).then(mpfr_div_2si, long{bits}); }

const std::vector<Big>& bernoulli_numbers(int bits) {
  static std::mutex mutex;
  static std::map<int, std::vector<Big>> by_precision;
  const std::scoped_lock lock(mutex);
  auto found = by_precision.lower_bound(bits);
  if (found == by_precision.end() || found->first > 4 * bits + 256) {
    const int ample = bits + bits / 8 + guard_bits;
    found = by_precision.emplace(ample, even_bernoulli_numbers(bernoulli_count(ample), Big(1, ample))).first;
  }
  return found->second;
}

Big polygamma_at(long n, const Big& x, int bits) {
  return polygamma_of_positive(n, Big(x.get(), bits), bits, epsilon(bits), bernoulli_numbers(bits));
}

Big polygamma_by_reflection(long n, const Big& x, int bits) {
  const Big offset = x - x.then(mpfr_rint);
  // Close to a pole, few digits of the smooth part show.
  const long hidden = std::clamp<long>(-mpfr_get_exp(offset.get()) - 64, 0, bits) * (n + 1);
  const Big poles = -cotangent_derivative(n, offset, pi(bits));
  if (hidden >= bits) return poles;
  const Big smooth = polygamma_at(n, Big(1, bits) - x, static_cast<int>(std::max<long>(bits - hidden, 96)));
  return n % 2 == 0 ? poles + smooth : poles - smooth;
}

}  // namespace

int bessel_i(mpfr_ptr to, mpfr_srcptr x, long order) {
  const bool negative = order % 2 != 0 && mpfr_signbit(x);
  const int bits = working_bits(to);
  Big result = abs(Big(x, bits));
  if (mpfr_number_p(x) != 0) result = bessel_i_of_magnitude(order, result, bits, epsilon(bits), pi(bits));
  return mpfr_setsign(to, result.get(), negative, nearest);
}

int erfinv(mpfr_ptr to, mpfr_srcptr x) {
  const int bits = working_bits(to);
  const Big magnitude = abs(Big(x, bits)), rest = Big(1, bits) - magnitude;
  if (mpfr_zero_p(x)) return mpfr_set(to, x, nearest);
  // Infinite at the ends, and NaN beyond them.
  if (!(rest > 0.0)) return mpfr_atanh(to, x, nearest);
  const double guess = rest > 1e-300 ? erfinv_of_fraction(magnitude.to_double(), rest.to_double())
                                     : erfinv_far_guess(-log(rest).to_double());
  const Big result = erfinv_from_guess(Big(guess, bits), magnitude, rest, epsilon(bits), pi(bits));
  return mpfr_copysign(to, result.get(), x, nearest);
}

int log_gamma(mpfr_ptr to, mpfr_srcptr x) {
  int sign = 0;
  return mpfr_lgamma(to, &sign, x, nearest);
}

int polygamma(mpfr_ptr to, mpfr_srcptr x, long n) {
  if (mpfr_regular_p(x) == 0) return mpfr_set_d(to, polygamma_at_edge(n, mpfr_get_d(x, nearest)), nearest);
  const bool negative = mpfr_signbit(x);
  if (negative && mpfr_integer_p(x) != 0) return mpfr_set_d(to, polygamma_at_edge(n, -1), nearest);
  // Digits cancel near a root.
  const int bits = working_bits(to) + guard_bits / 2;
  const Big at(x, bits);
  const Big result = at > 0.25 ? polygamma_at(n, at, bits) : polygamma_by_reflection(n, at, bits);
  return mpfr_set(to, result.get(), nearest);
}

}  // namespace prim::big
