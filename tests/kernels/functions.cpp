// What the mathematical kernels promise beyond the checker's bounds.
#include <cmath>
#include <numbers>

#include "tests/kernels/support.h"

namespace prim::kernel_tests {
namespace {

using Numbers = std::vector<double>;

Numbers results_of(const char* op, DType dtype, const std::vector<Numbers>& columns) {
  const Extents sizes{std::ssize(columns[0])};
  Tensors inputs;
  for (const Numbers& column : columns) inputs.push_back(Tensor::of(dtype, sizes, column));
  const Tensor result = blank(dtype, sizes);
  run_on_cpu(op, inputs, {result});
  return result.values();
}

TEST_CASE("a power that the dtype can hold is exact", "[kernels]") {
  const MachineKeeper keeper;
  Numbers bases, exponents, powers;
  for (int base = -40; base <= 300; ++base) {
    double power = 1;
    for (int exponent = 0; exponent < 24 && std::abs(power) < 0x1p24; ++exponent, power *= base) {
      bases.push_back(base);
      exponents.push_back(exponent);
      powers.push_back(power);
    }
    bases.push_back(base * base);
    exponents.push_back(0.5);
    powers.push_back(std::abs(base));
  }
  for (const Isa isa : supported_isas()) {
    use_isa(isa);
    for (const DType dtype : {DType::f32, DType::f64}) {
      CAPTURE(name_of(isa), name_of(dtype));
      CHECK((results_of("pow", dtype, {bases, exponents}) == powers));
    }
  }
}

TEST_CASE("sin and cos keep their digits beside every root up to where the library takes over", "[kernels]") {
  const MachineKeeper keeper;
  for (const DType dtype : {DType::f32, DType::f64}) {
    Numbers points;
    for (int quarters = 1; quarters < 90'000; ++quarters) {
      const int turns = dtype == DType::f32 ? quarters : 31 * quarters;
      points.push_back(round_to(dtype, turns * std::numbers::pi / 2));
    }
    for (const Isa isa : supported_isas()) {
      use_isa(isa);
      const Numbers sines = results_of("sin", dtype, {points}), cosines = results_of("cos", dtype, {points});
      double worst = 0;
      for (size_t i = 0; i < points.size(); ++i) {
        worst = std::max({worst, std::abs(sines[i] / std::sin(points[i]) - 1),
                          std::abs(cosines[i] / std::cos(points[i]) - 1)});
      }
      CAPTURE(name_of(isa), name_of(dtype));
      CHECK(worst < 5 * format_of(dtype).unit_roundoff);
    }
  }
}

}  // namespace
}  // namespace prim::kernel_tests
