#include "prim/ir/real.h"

#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "prim/ir/error.h"

namespace prim {
namespace {

double exact_product(double a, double b) {
  const double product = a * b;
  if (std::isfinite(product) && std::fma(a, b, -product) != 0) {
    fail("the constant {} * {} cannot be held exactly; multiply the values in the graph instead", a, b);
  }
  return product;
}

}  // namespace

Real Real::power(Base base, int halves) {
  Real result = 1;
  result.halves_[base] = halves;
  return result;
}

Real operator-(Real a) {
  a.numerator_ = -a.numerator_;
  return a;
}

Real operator*(Real a, const Real& b) {
  a.numerator_ = exact_product(a.numerator_, b.numerator_);
  a.denominator_ = exact_product(a.denominator_, b.denominator_);
  for (size_t base = 0; base < Real::base_count; ++base) a.halves_[base] += b.halves_[base];
  return a;
}

Real operator/(Real a, const Real& b) {
  Real inverse = b.denominator_;
  inverse.denominator_ = b.numerator_;
  for (size_t base = 0; base < Real::base_count; ++base) inverse.halves_[base] = -b.halves_[base];
  return a * inverse;
}

bool Real::operator==(const Real& other) const {
  return std::bit_cast<uint64_t>(numerator_) == std::bit_cast<uint64_t>(other.numerator_) &&
         denominator_ == other.denominator_ && halves_ == other.halves_;
}

bool Real::is_double() const {
  if (halves_ != decltype(halves_){}) return false;
  return denominator_ == 1 || std::fma(numerator_ / denominator_, denominator_, -numerator_) == 0;
}

double Real::to_double() const {
  if (halves_ == decltype(halves_){}) return numerator_ / denominator_;
  constexpr std::array<long double, base_count> bases{2, std::numbers::pi_v<long double>,
                                                      std::numbers::ln2_v<long double>,
                                                      std::numbers::ln10_v<long double>};
  long double value = static_cast<long double>(numerator_) / denominator_;
  for (size_t base = 0; base < base_count; ++base) value *= std::pow(bases[base], halves_[base] / 2.0L);
  return static_cast<double>(value);
}

std::string to_string(const Real& real) {
  constexpr std::array<const char*, Real::base_count> names{"2", "pi", "ln2", "ln10"};
  std::string text = fmt::format("{}", real.numerator());
  if (real.denominator() != 1) text += fmt::format("/{}", real.denominator());
  for (size_t base = 0; base < Real::base_count; ++base) {
    const int halves = real.halves(static_cast<Real::Base>(base));
    const char sign = halves > 0 ? '*' : '/';
    for (int i = 0; i < std::abs(halves) / 2; ++i) text += fmt::format("{}{}", sign, names[base]);
    if (halves % 2 != 0) text += fmt::format("{}sqrt({})", sign, names[base]);
  }
  return text.starts_with("1*") ? text.substr(2) : text;
}

}  // namespace prim
