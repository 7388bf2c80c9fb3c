#include <cstring>
#include <numbers>

#include "prim/backends/reference/bessel.h"
#include "prim/backends/reference/double_loops.h"
#include "prim/backends/reference/erfinv.h"
#include "prim/backends/reference/machine.h"
#include "prim/backends/reference/polygamma.h"

namespace prim {
namespace {

double bessel_i(long order, double x) {
  constexpr double overflows_from = 720;
  if (std::isnan(x)) return x;
  const double magnitude =
      std::abs(x) > overflows_from
          ? HUGE_VAL
          : bessel_i_of_magnitude(order, std::abs(x), double_bits, 0x1p-53, std::numbers::pi);
  return order % 2 == 0 ? magnitude : std::copysign(magnitude, x);
}

double erfinv(double x) {
  const double a = std::abs(x);
  if (a < 0x1p-28) return x / (2 * std::numbers::inv_sqrtpi);
  // Infinite at the ends, and NaN beyond them.
  if (!(a < 1)) return a == 1 ? x * HUGE_VAL : std::nan("");
  return std::copysign(erfinv_of_fraction(a, 1 - a), x);
}

// std::lgamma writes the sign to a global.
double log_gamma(double x) {
  int sign = 0;
  return ::lgamma_r(x, &sign);
}

double polygamma(long n, double x) {
  static const std::vector<double> bernoulli = even_bernoulli_numbers(bernoulli_count(double_bits), 1.0);
  if (!std::isfinite(x) || (x <= 0 && x == std::floor(x))) return polygamma_at_edge(n, x);
  const double sign = n % 2 == 0 ? 1 : -1;
  // So close to 0, only the pole shows.
  if (std::abs(x) < 0x1p-54 || (n > 0 && std::abs(x) < 0x1p-28)) {
    double pole = -1 / x;
    for (long k = 1; k <= n; ++k) pole *= static_cast<double>(-k) / x;
    return pole;
  }
  const double smooth = polygamma_of_positive(n, x > -0.25 ? x : 1 - x, double_bits, 0x1p-55, bernoulli);
  return x > -0.25 ? smooth : sign * smooth - cotangent_derivative(n, x - std::rint(x), std::numbers::pi);
}

class DoubleMachine final : public Machine {
 public:
  explicit DoubleMachine(Plan planned)
      : Machine(std::move(planned)),
        memory_(allocate_host(plan.total * sizeof(double))),
        numbers_(static_cast<double*>(memory_.get())) {
    // The loops compute on padding too.
    std::memset(numbers_, 0, plan.total * sizeof(double));
    perform(*this, plan.once);
  }

  void run(std::span<const Tensor> inputs) override {
    for (size_t i = 0; i < inputs.size(); ++i) widen(inputs[i], numbers_ + plan.inputs[i]);
    perform(*this, plan.steps);
  }

  Wide wide_at(int64_t offset) const override { return numbers_[offset]; }
  double double_at(int64_t offset) const override { return numbers_[offset]; }
  const double* doubles() const override { return numbers_; }

  void constant(const Real& real, int64_t to) { numbers_[to] = real.to_double(); }
  void copy(int64_t from, int64_t to) { numbers_[to] = numbers_[from]; }

  void accumulate(Primitive primitive, int64_t from, int64_t to) {
    const double x = numbers_[from];
    if (primitive == Primitive::sum) {
      numbers_[to] += x;
    } else if (x > numbers_[to] || std::isnan(x)) {
      numbers_[to] = x;
    }
  }

  void map(const Step& step, int64_t a, int64_t b, int64_t c, int64_t to, int64_t count) {
    const auto each = [&](auto function) {
      for (int64_t i = 0; i < count; ++i) numbers_[to + i] = function(numbers_[a + i]);
    };
    switch (step.primitive) {
      case Primitive::erfinv: return each(erfinv);
      case Primitive::lgamma: return each(log_gamma);
      case Primitive::polygamma:
        return each([n = step.node->attributes.integer("n")](double x) { return polygamma(n, x); });
      case Primitive::bessel_i:
        return each(
            [order = step.node->attributes.integer("order")](double x) { return bessel_i(order, x); });
      case Primitive::convert:
        if (step.dtype == DType::boolean) return each([](double x) { return x != 0 ? 1.0 : 0.0; });
        return each([](double x) { return std::trunc(x); });
      default: loops_.map(step.primitive, numbers_ + a, numbers_ + b, numbers_ + c, numbers_ + to, count);
    }
  }

  void multiply(int64_t a, int64_t b, int64_t to, int64_t rows, int64_t depth, int64_t columns) {
    loops_.multiply(numbers_ + a, numbers_ + b, numbers_ + to, rows, depth, columns);
  }

 private:
  std::shared_ptr<void> memory_;
  double* numbers_;
  const DoubleLoops& loops_ = active_double_loops();
};

template <DType dtype>
const std::vector<double>& all_values() {
  static const std::vector<double> values = [] {
    std::vector<double> table(size_t{1} << 16);
    for (size_t bits = 0; bits < table.size(); ++bits) table[bits] = from_bits(dtype, bits);
    return table;
  }();
  return values;
}

}  // namespace

std::unique_ptr<Machine> double_machine(const Graph& graph, std::vector<Extents> input_sizes) {
  return std::make_unique<DoubleMachine>(make_plan(graph, std::move(input_sizes), double_group));
}

void widen(const Tensor& tensor, double* to) {
  if (tensor.dtype == DType::f32 && tensor.is_contiguous()) {
    active_double_loops().widen(static_cast<const float*>(tensor.data), to, tensor.count());
  } else if (size_of(tensor.dtype) == 2) {
    const std::vector<double>& table =
        tensor.dtype == DType::f16 ? all_values<DType::f16>() : all_values<DType::bf16>();
    const auto* bits = static_cast<const uint16_t*>(tensor.data);
    for_each_offset(tensor.sizes, tensor.strides, [&](int64_t offset) { *to++ = table[bits[offset]]; });
  } else if (tensor.dtype == DType::f64 && tensor.is_contiguous()) {
    std::copy_n(static_cast<const double*>(tensor.data), tensor.count(), to);
  } else {
    std::ranges::copy(tensor.values(), to);
  }
}

}  // namespace prim
