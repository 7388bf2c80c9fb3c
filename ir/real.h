// Constants that stay exact until a precision is chosen.
#pragma once

#include <array>
#include <string>

namespace prim {

// A quotient of two doubles, times half-integer powers of 2, pi, ln 2 and ln 10.
class Real {
 public:
  enum Base { two, pi, ln2, ln10, base_count };

  Real(double value) : numerator_(value) {}  // NOLINT(google-explicit-constructor): rules write plain numbers

  // `base` to the power halves / 2.
  static Real power(Base base, int halves);

  friend Real operator-(Real a);
  friend Real operator*(Real a, const Real& b);
  friend Real operator/(Real a, const Real& b);
  bool operator==(const Real& other) const;  // tells -0 from 0, and holds a NaN equal to itself

  double numerator() const { return numerator_; }
  double denominator() const { return denominator_; }
  int halves(Base base) const { return halves_[base]; }

  // True when to_double() loses nothing.
  bool is_double() const;
  double to_double() const;

 private:
  double numerator_;
  double denominator_ = 1;
  std::array<int, base_count> halves_{};
};

std::string to_string(const Real& real);

namespace constants {
inline Real sqrt2() { return Real::power(Real::two, 1); }
inline Real sqrt_pi() { return Real::power(Real::pi, 1); }
inline Real pi() { return Real::power(Real::pi, 2); }
inline Real ln2() { return Real::power(Real::ln2, 2); }
inline Real ln10() { return Real::power(Real::ln10, 2); }
}  // namespace constants

}  // namespace prim
