// The functions that MPFR lacks, or is slow at. Each works to the precision of `to`.
#pragma once

// clang-format off
#include <cstdint>  // before mpfr.h, which looks for it
#include <mpfr.h>
// clang-format on

#include <vector>

namespace prim::big {

inline constexpr mpfr_rnd_t nearest = MPFR_RNDN;

// A number with operators, for the few formulas that the library does not supply.
class Big {
 public:
  Big(double value, mpfr_prec_t bits) : Big(bits) { mpfr_set_d(value_, value, nearest); }
  Big(mpfr_srcptr value, mpfr_prec_t bits) : Big(bits) { mpfr_set(value_, value, nearest); }
  Big(const Big& other) : Big(other.value_, mpfr_get_prec(other.value_)) {}
  // Keeps its own precision.
  Big& operator=(const Big& other) {
    if (this != &other) mpfr_set(value_, other.value_, nearest);
    return *this;
  }

  template <class Function, class... Arguments>
  Big then(Function function, Arguments... arguments) const {
    Big result(mpfr_get_prec(value_));
    function(result.value_, value_, arguments..., nearest);
    return result;
  }
  mpfr_ptr get() { return value_; }
  mpfr_srcptr get() const { return value_; }
  double to_double() const { return mpfr_get_d(value_, nearest); }

  friend Big operator+(const Big& a, const Big& b) { return a.then(mpfr_add, b.value_); }
  friend Big operator-(const Big& a, const Big& b) { return a.then(mpfr_sub, b.value_); }
  friend Big operator-(const Big& a) { return a.then(mpfr_neg); }
  friend Big operator*(const Big& a, const Big& b) { return a.then(mpfr_mul, b.value_); }
  friend Big operator/(const Big& a, const Big& b) { return a.then(mpfr_div, b.value_); }
  friend Big operator*(const Big& a, long b) { return a.then(mpfr_mul_si, b); }
  friend Big operator/(const Big& a, long b) { return a.then(mpfr_div_si, b); }
  friend bool operator>(const Big& a, const Big& b) { return mpfr_greater_p(a.value_, b.value_) != 0; }
  friend bool operator>(const Big& a, double b) { return mpfr_cmp_d(a.value_, b) > 0; }
  friend Big abs(const Big& a) { return a.then(mpfr_abs); }
  friend Big exp(const Big& a) { return a.then(mpfr_exp); }
  friend Big log(const Big& a) { return a.then(mpfr_log); }
  friend Big tan(const Big& a) { return a.then(mpfr_tan); }
  friend Big erf(const Big& a) { return a.then(mpfr_erf); }
  friend Big erfc(const Big& a) { return a.then(mpfr_erfc); }
  friend Big sqrt(const Big& a) { return a.then(mpfr_sqrt); }

 private:
  explicit Big(mpfr_prec_t bits) {
    const size_t size = mpfr_custom_get_size(bits);
    if (size > sizeof few_limbs_) many_limbs_.resize(size / sizeof(mp_limb_t));
    mpfr_custom_init_set(value_, MPFR_ZERO_KIND, 0, bits,
                         many_limbs_.empty() ? few_limbs_ : many_limbs_.data());
  }

  mpfr_t value_;
  mp_limb_t few_limbs_[4];  // at the usual precisions an allocation would cost more than the arithmetic
  std::vector<mp_limb_t> many_limbs_;
};

inline constexpr int guard_bits = 32;

inline Big pi(mpfr_prec_t bits) {
  Big result(0.0, bits);
  mpfr_const_pi(result.get(), nearest);
  return result;
}

int bessel_i(mpfr_ptr to, mpfr_srcptr x, long order);
int erfinv(mpfr_ptr to, mpfr_srcptr x);
int log_gamma(mpfr_ptr to, mpfr_srcptr x);
int polygamma(mpfr_ptr to, mpfr_srcptr x, long n);

}  // namespace prim::big
