#include <bit>
#include <string_view>

#include "prim/composite_rules/fallbacks/exact.h"
#include "prim/composite_rules/fallbacks/fallbacks.h"

namespace prim::fallback {
namespace {

// The binary fraction of 2 / pi, four bits to a letter.
constexpr std::string_view two_over_pi =
    "A2F9836E4E441529FC2757D1F534DDC0DB6295993C439041FE5163ABDEBBC561B7246E3A424DD2E0"
    "06492EEA09D1921CFE1DEB1CB129A73EE88235F52EBB4484E99C7026B45F7E413991D639835339F4"
    "9C845F8BBDF9283B1FF897FFDE05980FEF2F118B5A0A6D1F6D367ECF27CB09B74F463F669E5FEA2D"
    "7527BAC7EBE5F17B3D0739F78A5292EA6BFB5FB11F8D5D0856033046FC7B6BABF0CFBC209AF4361D";

// Enough for the float that lies nearest a multiple of pi / 2.
constexpr int pieces_needed = 8;

// Bits [place * width, (place + 1) * width) of the fraction, as a whole number.
double piece_of_two_over_pi(int place, int width) {
  double piece = 0;
  const size_t first = static_cast<size_t>(place) * width;
  for (size_t bit = first; bit < first + width; ++bit) {
    const char letter = bit / 4 < two_over_pi.size() ? two_over_pi[bit / 4] : '0';
    piece = 2 * piece + (((letter <= '9' ? letter - '0' : letter - 'A' + 10) >> (3 - bit % 4)) & 1);
  }
  return piece;
}

// x = quarter_turns * pi / 2 + rest, up to whole turns.
struct Angle {
  Value quarter_turns;
  Twofold rest;
};

// Payne and Hanek's reduction of x >= 0. The pieces of 2 / pi that would only add whole turns are shifted
// out, by halving strides, as x is scaled down; each product of a half of x and a piece is then exact.
Angle reduced(Value x) {
  const int digits = digits_of(x);
  const int width = digits / 2;
  const unsigned longest =
      std::bit_floor<unsigned>((std::ilogb(format_of(x.dtype()).largest) - digits - 1) / width);
  Values pieces;
  for (unsigned place = 0; place < pieces_needed + 2 * longest - 1; ++place)
    pieces.push_back(full_like(x, piece_of_two_over_pi(static_cast<int>(place), width)));
  Value y = x;
  for (int stride = static_cast<int>(longest); stride > 0; stride /= 2) {
    const Value shifts = y >= std::ldexp(1.0, digits + 1 + width * stride);
    y = where(shifts, y * std::ldexp(1.0, -width * stride), y);
    for (size_t i = 0; i + stride < pieces.size(); ++i)
      pieces[i] = where(shifts, pieces[i + stride], pieces[i]);
    pieces.resize(pieces.size() - stride);
  }

  const Twofold parts = halves(y);
  Twofold fraction = twofold(full_like(x, 0));
  Value turns = fraction.high;
  for (int place = 0; place < pieces_needed; ++place) {
    const Value piece = pieces[place] * std::ldexp(1.0, -width * (place + 1));
    for (const Value part : {parts.high, parts.low}) {
      const Value term = part * piece;
      const Twofold sum = exact_sum(fraction.high, term - 4 * floor(term * 0.25 + 0.5));
      const Value whole = floor(sum.high + 0.5);
      turns = turns + whole;
      fraction = exact_sum(sum.high - whole, sum.low + fraction.low);
    }
  }
  const Value small = x < 0.78;
  const Twofold half_pi = twofold(x, 0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54);
  return {where(small, 0, turns), where(small, twofold(x), multiply(fraction, half_pi))};
}

long double alternating(int k) { return k % 2 == 0 ? 1 : -1; }

Value sine_of(const Angle& angle) {
  const auto [r, low] = angle.rest;
  const Value z = square(r);
  const Value sine =
      r + (low - r * z * series(z, 0.62, [](int k) { return alternating(k) / std::tgamma(2 * k + 4.0L); }));
  const Value cosine =
      1 - (r * low + z * series(z, 0.62, [](int k) { return alternating(k) / std::tgamma(2 * k + 3.0L); }));
  const Value quadrant = angle.quarter_turns - 4 * floor(angle.quarter_turns * 0.25);
  const Value size = where(equal(quadrant, 0) | equal(quadrant, 2), sine, cosine);
  return where(quadrant < 2, size, -size);
}

}  // namespace

Value sin(Value x) { return sine_of(reduced(abs(x))) * copysign(1, x); }

Value cos(Value x) {
  const Angle angle = reduced(abs(x));
  return sine_of({angle.quarter_turns + 1, angle.rest});
}

// The angle within an octant, by atan t = pi / 4 + atan((t - 1) / (t + 1)) from 1/2 on, and then reflections.
Value atan2(Value a, Value b) {
  const Value less = min(abs(a), abs(b));
  const Value more = max(abs(a), abs(b));
  const Value t = where(equal(less, more), where(equal(more, 0), more, 1), less / more);
  const Value turned = t > 0.5;
  const Value s = where(turned, (t - 1) / (t + 1), t);
  const Value z = square(s);
  Value angle = s - s * z * series(z, 0.25, [](int k) { return alternating(k) / (2 * k + 3); });
  angle = where(turned, angle + constants::pi() / 4, angle);
  angle = where(abs(a) > abs(b), constants::pi() / 2 - angle, angle);
  return copysign(where(copysign(1, b) < 0, constants::pi() - angle, angle), a);
}

}  // namespace prim::fallback
