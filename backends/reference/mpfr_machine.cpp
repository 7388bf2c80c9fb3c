#include <cmath>

#include "prim/backends/reference/machine.h"
#include "prim/backends/reference/mpfr_functions.h"

namespace prim {
namespace {

using namespace big;  // NOLINT(google-build-using-namespace): this file is its one user

// MPFR's exponent range belongs to the thread, and so to any other user of the library on it.
class WidestRange {
 public:
  WidestRange() {
    mpfr_set_emin(mpfr_get_emin_min());
    mpfr_set_emax(mpfr_get_emax_max());
  }
  WidestRange(const WidestRange&) = delete;
  WidestRange& operator=(const WidestRange&) = delete;
  ~WidestRange() {
    mpfr_set_emin(low_);
    mpfr_set_emax(high_);
  }

 private:
  mpfr_exp_t low_ = mpfr_get_emin();
  mpfr_exp_t high_ = mpfr_get_emax();
};

// MPFR's own maximum and minimum pass over a NaN.
template <auto choose>
int propagating(mpfr_ptr to, mpfr_srcptr a, mpfr_srcptr b, mpfr_rnd_t rounding) {
  return mpfr_unordered_p(a, b) != 0 ? mpfr_add(to, a, b, rounding) : choose(to, a, b, rounding);
}

// Reducing the argument takes as many bits as its exponent is large, so an absurd one counts as an overflow.
template <auto function>
int periodic(mpfr_ptr to, mpfr_srcptr x, mpfr_rnd_t rounding) {
  constexpr mpfr_exp_t largest_exponent = 1 << 14;
  if (mpfr_regular_p(x) == 0 || mpfr_get_exp(x) <= largest_exponent) return function(to, x, rounding);
  mpfr_set_nan(to);
  mpfr_set_overflow();
  return 0;
}

int compute(const Step& step, mpfr_ptr to, mpfr_srcptr a, mpfr_srcptr b, mpfr_srcptr c) {
  switch (step.primitive) {
    case Primitive::add: return mpfr_add(to, a, b, nearest);
    case Primitive::sub: return mpfr_sub(to, a, b, nearest);
    case Primitive::mul: return mpfr_mul(to, a, b, nearest);
    case Primitive::div: return mpfr_div(to, a, b, nearest);
    case Primitive::neg: return mpfr_neg(to, a, nearest);
    case Primitive::abs: return mpfr_abs(to, a, nearest);
    case Primitive::floor: return mpfr_floor(to, a);
    case Primitive::sqrt: return mpfr_sqrt(to, a, nearest);
    case Primitive::copysign: return mpfr_copysign(to, a, b, nearest);
    case Primitive::maximum: return propagating<mpfr_max>(to, a, b, nearest);
    case Primitive::minimum: return propagating<mpfr_min>(to, a, b, nearest);
    case Primitive::exp: return mpfr_exp(to, a, nearest);
    case Primitive::expm1: return mpfr_expm1(to, a, nearest);
    case Primitive::log2: return mpfr_log2(to, a, nearest);
    case Primitive::log1p: return mpfr_log1p(to, a, nearest);
    case Primitive::erf: return mpfr_erf(to, a, nearest);
    case Primitive::erfc: return mpfr_erfc(to, a, nearest);
    case Primitive::sin: return periodic<mpfr_sin>(to, a, nearest);
    case Primitive::cos: return periodic<mpfr_cos>(to, a, nearest);
    case Primitive::fmod: return mpfr_fmod(to, a, b, nearest);
    case Primitive::atan2: return mpfr_atan2(to, a, b, nearest);
    case Primitive::pow: return mpfr_pow(to, a, b, nearest);
    case Primitive::erfinv: return erfinv(to, a);
    case Primitive::lgamma: return log_gamma(to, a);
    case Primitive::polygamma: return polygamma(to, a, step.node->attributes.integer("n"));
    case Primitive::bessel_i: return bessel_i(to, a, step.node->attributes.integer("order"));
    case Primitive::lt: return mpfr_set_si(to, mpfr_less_p(a, b) != 0 ? 1 : 0, nearest);
    case Primitive::le: return mpfr_set_si(to, mpfr_lessequal_p(a, b) != 0 ? 1 : 0, nearest);
    case Primitive::eq: return mpfr_set_si(to, mpfr_equal_p(a, b) != 0 ? 1 : 0, nearest);
    case Primitive::where: return mpfr_set(to, mpfr_zero_p(a) ? c : b, nearest);
    case Primitive::convert:
      if (step.dtype != DType::boolean) return mpfr_trunc(to, a);
      return mpfr_set_si(to, mpfr_zero_p(a) ? 0 : 1, nearest);
    default: throw InternalError(step.node->op->name + " is not elementwise");
  }
}

class MpfrMachine final : public Machine {
 public:
  MpfrMachine(Plan planned, int bits)
      : Machine(std::move(planned)),
        bits_(bits),
        numbers_(plan.total),
        limbs_(allocate_host(plan.total * mpfr_custom_get_size(bits))) {
    // MPFR caches constants per thread, and leaves it to the thread to free them.
    static thread_local const std::shared_ptr<void> caches(
        nullptr, [](void*) { mpfr_free_cache2(MPFR_FREE_LOCAL_CACHE); });
    const size_t size = mpfr_custom_get_size(bits);
    for (size_t i = 0; i < numbers_.size(); ++i) {
      mpfr_custom_init_set(&numbers_[i], MPFR_ZERO_KIND, 0, bits,
                           static_cast<std::byte*>(limbs_.get()) + i * size);
    }
    const WidestRange range;
    perform(*this, plan.once);
  }

  void run(std::span<const Tensor> inputs) override {
    const WidestRange range;
    for (size_t i = 0; i < inputs.size(); ++i) {
      mpfr_ptr to = numbers_.data() + plan.inputs[i];
      for (const double value : inputs[i].values()) {
        mpfr_set_d(to, value, nearest);
        mpfr_setsign(to, to, std::signbit(value), nearest);  // a NaN's too
        ++to;
      }
    }
    mpfr_clear_overflow();
    perform(*this, plan.steps);
    overflowed_ = mpfr_overflow_p() != 0;
  }

  Wide wide_at(int64_t offset) const override { return mpfr_get_ld(&numbers_[offset], nearest); }
  double double_at(int64_t offset) const override { return mpfr_get_d(&numbers_[offset], nearest); }
  bool overflowed() const override { return overflowed_; }

  void constant(const Real& real, int64_t to) {
    const int bits = bits_ + guard_bits;
    Big value = Big(real.numerator(), bits) / Big(real.denominator(), bits);
    for (const Real::Base base : {Real::two, Real::pi, Real::ln2, Real::ln10}) {
      if (real.halves(base) == 0) continue;
      const Big number = base == Real::pi    ? pi(bits)
                         : base == Real::two ? Big(2, bits)
                                             : Big(base == Real::ln2 ? 2 : 10, bits).then(mpfr_log);
      value = value * sqrt(number.then(mpfr_pow_si, long{real.halves(base)}));
    }
    mpfr_set(&numbers_[to], value.get(), nearest);
  }

  void copy(int64_t from, int64_t to) { mpfr_set(&numbers_[to], &numbers_[from], nearest); }

  void accumulate(Primitive primitive, int64_t from, int64_t to) {
    (primitive == Primitive::sum ? mpfr_add : propagating<mpfr_max>)(&numbers_[to], &numbers_[to],
                                                                     &numbers_[from], nearest);
  }

  void map(const Step& step, int64_t a, int64_t b, int64_t c, int64_t to, int64_t count) {
    mpfr_ptr all = numbers_.data();
    // Where a rule clamps the argument of a branch that is not taken, a slow function sees it over and over.
    const bool slow = step.primitive == Primitive::exp || step.primitive == Primitive::erfc ||
                      step.primitive == Primitive::bessel_i;
    bool repeats = false;
    for (int64_t i = 0; i < count; ++i) {
      const bool known = repeats;
      repeats = slow && i + 1 < count && mpfr_regular_p(all + a + i) &&
                mpfr_equal_p(all + a + i, all + a + i + 1) != 0;
      if (known) {
        copy(to + i - 1, to + i);
      } else {
        compute(step, all + to + i, all + a + i, all + b + i, all + c + i);
      }
    }
  }

  void multiply(int64_t a, int64_t b, int64_t to, int64_t rows, int64_t depth, int64_t columns) {
    mpfr_ptr all = numbers_.data();
    for (int64_t i = 0; i < rows * columns; ++i) {
      mpfr_ptr total = all + to + i;
      mpfr_set_zero(total, 1);
      for (int64_t k = 0; k < depth; ++k)
        mpfr_fma(total, all + a + i / columns * depth + k, all + b + k * columns + i % columns, total,
                 nearest);
    }
  }

 private:
  int bits_;
  std::vector<std::remove_extent_t<mpfr_t>> numbers_;
  std::shared_ptr<void> limbs_;
  bool overflowed_ = false;
};

}  // namespace

std::unique_ptr<Machine> mpfr_machine(const Graph& graph, std::vector<Extents> input_sizes, int bits) {
  return std::make_unique<MpfrMachine>(make_plan(graph, std::move(input_sizes), 1), bits);
}

}  // namespace prim
