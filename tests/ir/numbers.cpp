#include <cmath>

#include "prim/ir/dtype.h"
#include "prim/ir/error.h"
#include "prim/ir/real.h"
#include "prim/ir/tensor.h"
#include "prim/ir/text.h"
#include "tests/catch.h"

using namespace prim;

TEST_CASE("every 16-bit number survives a round trip, and midpoints go to the even neighbour") {
  const DType dtype = GENERATE(DType::f16, DType::bf16);
  int wrong = 0;
  for (uint64_t bits = 0; bits < to_bits(dtype, HUGE_VAL); ++bits) {
    const double x = from_bits(dtype, bits);
    const double middle = x + ulp(dtype, x) / 2;
    wrong += to_bits(dtype, x) != bits || to_bits(dtype, -x) != (bits | 0x8000);
    wrong += to_bits(dtype, middle) != bits + bits % 2;
    wrong += to_bits(dtype, std::nextafter(middle, 0)) != bits;
    wrong += to_bits(dtype, std::nextafter(middle, HUGE_VAL)) != bits + 1;
  }
  CHECK(wrong == 0);
  CHECK(std::isnan(from_bits(dtype, to_bits(dtype, NAN))));
}

TEST_CASE("16-bit patterns mean what the formats say") {
  CHECK(from_bits(DType::f16, 0x3c00) == 1);
  CHECK(from_bits(DType::f16, 0x7bff) == 65504);
  CHECK(from_bits(DType::f16, 1) == 0x1p-24);
  CHECK(from_bits(DType::bf16, 0xc049) == -3.140625);
  CHECK(round_to(DType::f16, 65520) == HUGE_VAL);
  CHECK(neighbour(DType::f32, 0, -1) == -0x1p-149);
  CHECK(neighbour(DType::f16, 65504, 5) == HUGE_VAL);
}

TEST_CASE("dtypes are read in the frameworks' spellings") {
  CHECK(parse_dtype("Float32") == DType::f32);
  CHECK(parse_dtype("half") == DType::f16);
  CHECK(parse_dtype(" BF16 ") == DType::bf16);
  CHECK_THROWS_WITH(parse_dtype("bfloat"), "unknown dtype 'bfloat'; did you mean 'bfloat16'?");
}

TEST_CASE("a constant stays exact until it is rounded") {
  CHECK((constants::sqrt2() * constants::sqrt2() / constants::pi()).to_double() == 0.6366197723675814);
  CHECK((Real(3) / 4).is_double());
  CHECK_FALSE((Real(1) / 3).is_double());
  CHECK_FALSE(Real(0.0) == Real(-0.0));
  CHECK(to_string(2 / constants::sqrt_pi()) == "2/sqrt(pi)");
  CHECK_THROWS_WITH(Real(0.1) * Real(0.1), mentions("cannot be held exactly"));
}

TEST_CASE("numbers and shapes are read as people type them") {
  CHECK(parse_number("0x1p-3", "x") == 0.125);
  CHECK(parse_number("-INF", "x") == -HUGE_VAL);
  CHECK_THROWS_WITH(parse_number("1,5", "eps"), mentions("eps must be a number"));
  CHECK(parse_extents("256X1024") == Extents{256, 1024});
  CHECK_THROWS_WITH(parse_extents("2x-3"), mentions("256x1024"));
  CHECK_THROWS_WITH(parse_extents("4294967296x4294967296"), mentions("2^63"));
  CHECK_THROWS_WITH(parse_extents("1x1x1x1x1x1x1x1x1x1x1x1x1"), mentions("at most 12 axes"));
}

TEST_CASE("a strided view reads in row-major order") {
  Tensor tensor = Tensor::of(DType::f32, {2, 3}, std::vector<double>{1, 2, 3, 4, 5, 6});
  tensor.sizes = {3, 2};
  tensor.strides = {1, 3};
  CHECK_FALSE(tensor.is_contiguous());
  CHECK(tensor.values() == std::vector<double>{1, 4, 2, 5, 3, 6});
  CHECK(Tensor::of(DType::i32, {2, 1}, std::vector<double>{7, 8}).broadcast_to({2, 2}).values() ==
        std::vector<double>{7, 7, 8, 8});
}
