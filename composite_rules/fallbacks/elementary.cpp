// Remainders, powers and logarithms.
#include "prim/composite_rules/composites.h"
#include "prim/composite_rules/fallbacks/exact.h"
#include "prim/composite_rules/fallbacks/fallbacks.h"

namespace prim::fallback {
namespace {

// x = whole * 2^exponent, where `whole` is an integer that fills the dtype's digits.
struct Parts {
  Value whole;
  Value exponent;
};

Parts parts_of(Value x) {
  const Value n = nearest(prim::log2(x));
  const Value m = scaled(x, -n);
  const double full = std::ldexp(1.0, digits_of(x));
  return {m * where(m < 1, full_like(m, full), full / 2), where(m < 1, n, n + 1)};
}

// For |x| up to the modulus: the residue of least size.
Value centred(Value x, Value modulus) { return x - modulus * nearest(x / modulus); }

// Of centred residues. The two products' high parts cancel exactly, and so do their low parts.
Value product_modulo(Value x, Value y, Value modulus) {
  const Twofold product = exact_product(x, y);
  const Twofold multiple = exact_product(nearest(product.high / modulus), modulus);
  return centred((product.high - multiple.high) + (product.low - multiple.low), modulus);
}

}  // namespace

// With a = A 2^d and b = B in b's units, the remainder is A (2^d mod B) mod B, and 2^d comes by squaring.
Value fmod(Value a, Value b) {
  if (!is_float(a.dtype())) return a - a / b * b;
  const Parts x = parts_of(abs(a));
  const Parts y = parts_of(abs(b));
  const Value d = x.exponent - y.exponent;
  const int squarings = a.dtype() == DType::f64 ? 6 : 4;
  const auto leading_bits = [&](int dropped) { return floor(d * std::ldexp(1.0, -dropped)); };
  Value power = two_to(leading_bits(squarings));
  for (int bit = squarings - 1; bit >= 0; --bit) {
    const Value doubling = leading_bits(bit) - 2 * leading_bits(bit + 1) + 1;
    power = centred(product_modulo(power, power, y.whole) * doubling, y.whole);
  }
  const Value residue = product_modulo(x.whole - y.whole, power, y.whole);
  const Value fraction = where(residue < 0, residue + y.whole, residue) * std::ldexp(1.0, -digits_of(a));
  // A zero, an infinity or a NaN among the parts has made that NaN.
  return where(abs(a) < abs(b), a, copysign(scaled(fraction, y.exponent), a));
}

Value expm1(Value x) {
  const Value near = x + square(x) * series(x, 1, [](int k) { return 1 / std::tgamma(k + 3.0L); });
  return where(abs(x) < 1, copysign(near, x), exp(x) - 1);
}

// The second term puts back what rounding 1 + x lost.
Value log1p(Value x) {
  const Value sum = 1 + x;
  const Value lost = where(abs(x - 1) < 2, (x - (sum - 1)) / sum, 0);
  return where(equal(sum, 1), x, log(sum) + lost);
}

// The exponent is taken out first, so that a power of 2 gives a whole number.
Value log2(Value x) {
  const Value rough = log(x) * (1 / constants::ln2());
  const Value n = nearest(rough);
  return where(is_infinite(rough), rough, n + log(scaled(x, -n)) * (1 / constants::ln2()));
}

// exp(b log |a|), with the product in doubled precision since exp magnifies its error. The special cases are
// C's.
Value pow(Value a, Value b) {
  const Value size = abs(a);
  // Past this any base but 1 overflows or vanishes.
  const double decisive = std::ldexp(1.0, digits_of(a) + 12);
  const Twofold exponent = multiply(twofold(clamp(b, -decisive, decisive)), precise_log(size));
  const Value rough = exp(exponent.high);
  const Value regular = where(is_infinite(rough) | equal(rough, 0), rough, rough + rough * exponent.low);
  const Value magnitude = where(equal(size, 0) | is_infinite(a), exp(b * prim::log2(size)), regular);
  const Value whole = equal(floor(b), b);
  const Value odd = whole & (floor(b * 0.5) < b * 0.5);
  const Value undefined = (a < 0) & (a > -HUGE_VAL) & !whole;
  const Value result = where(undefined, NAN, where(odd, copysign(magnitude, a), magnitude));
  return where(equal(a, 1) | equal(b, 0), 1, result);
}

}  // namespace prim::fallback
