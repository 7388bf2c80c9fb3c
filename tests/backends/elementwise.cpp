// What the checker's float sweeps do not show of the elementwise composites: integers, refusals, and the
// exact choices at kinks and ties.
#include <cmath>

#include "prim/backends/eager/array.h"
#include "tests/catch.h"

using namespace prim;

namespace {

using Numbers = std::vector<double>;

Array vector_of(const Numbers& numbers, DType dtype = DType::f32) {
  return Array::of({std::ssize(numbers)}, numbers, dtype);
}

Array run(std::string_view op, std::initializer_list<eager::Term> operands,
          const Attributes& attributes = {}) {
  return eager::apply(eager::function(op), operands, attributes)[0];
}

Numbers slopes(std::string_view op, const Numbers& points, const Attributes& attributes = {}) {
  const Array x = vector_of(points).require_gradient();
  return grad(run(op, {x}, attributes), {x}, Array::full(x.sizes(), 1))[0].values();
}

}  // namespace

TEST_CASE("the arithmetic that makes sense on integers takes them, and keeps their type") {
  for (const DType dtype : {DType::i8, DType::i32, DType::i64}) {
    CAPTURE(name_of(dtype));
    const Array a = vector_of({-7, 7, 0, 6}, dtype), b = vector_of({2, -2, 3, 6}, dtype);
    const auto gives = [&](const Array& result, const Numbers& expected) {
      CHECK(result.dtype() == dtype);
      CHECK(result.values() == expected);
    };
    gives(run("remainder", {a, b}), {1, -1, 0, 0});
    gives(run("floor_divide", {a, b}), {-4, -4, 0, 1});
    gives(run("sign", {a}), {-1, 1, 0, 1});
    gives(run("square", {a}), {49, 49, 0, 36});
    gives(run("relu", {a}), {0, 7, 0, 6});
    gives(run("trunc", {a}), a.values());
    gives(run("round", {a}, {{"decimals", int64_t{-1}}}), {-10, 10, 0, 10});
    gives(run("clamp", {a}, {{"min", -1.0}, {"max", 1e30}}), {-1, 7, 0, 6});
    gives(run("clamp_tensor", {a, b, b}), b.values());
    gives(run("fmax", {a, b}), {2, 7, 3, 6});
    gives(run("heaviside", {a, b}), {0, 1, 3, 1});
    gives(run("scale", {a}, {{"scale", 2.0}, {"bias", 1.0}}), {-13, 15, 1, 13});
    gives(run("masked_fill", {a, run("gt", {a, b})}, {{"value", 5.0}}), {-7, 5, 0, 6});
    gives(run("add_n", {a, b, b}), {-3, 3, 6, 18});
    gives(run("clone", {a}), a.values());
    gives(run("ones_like", {a}), {1, 1, 1, 1});
    CHECK(run("ge", {a, b}).values() == Numbers{0, 1, 0, 1});
    CHECK(run("isclose", {a, b}).values() == Numbers{0, 0, 0, 1});
    CHECK(run("signbit", {a}).values() == Numbers{1, 0, 0, 0});
    CHECK(run("isfinite", {a}).values() == Numbers{1, 1, 1, 1});
    CHECK(run("logical_not", {a}).values() == Numbers{0, 0, 1, 0});
  }
}

TEST_CASE("logic and comparisons take masks") {
  const Array p = vector_of({0, 0, 1, 1}, DType::boolean), q = vector_of({0, 1, 0, 1}, DType::boolean);
  CHECK(run("logical_and", {p, q}).values() == Numbers{0, 0, 0, 1});
  CHECK(run("logical_or", {p, q}).values() == Numbers{0, 1, 1, 1});
  CHECK(run("logical_xor", {p, q}).values() == Numbers{0, 1, 1, 0});
  CHECK(run("ne", {p, q}).values() == Numbers{0, 1, 1, 0});
  CHECK(run("gt", {p, q}).values() == Numbers{0, 0, 1, 0});
  CHECK(run("masked_fill", {p, q}, {{"value", 1.0}}).values() == Numbers{0, 1, 1, 1});
}

TEST_CASE("the slope at a kink is PyTorch's") {
  CHECK(slopes("relu6", {0, 3, 6}) == Numbers{0, 1, 0});
  CHECK(slopes("clamp", {1, 1.5, 2}, {{"min", 1.0}, {"max", 2.0}}) == Numbers{0, 1, 0});
  CHECK(slopes("hardsigmoid", {-3, 3}) == Numbers{0, 0});
  CHECK(slopes("hardshrink", {-0.5, 0.5, 1}) == Numbers{0, 0, 1});
  CHECK(slopes("softshrink", {-0.5, 0.5, 1}) == Numbers{0, 0, 1});
  CHECK(slopes("thresholded_relu", {1, 2}) == Numbers{0, 1});
  CHECK(slopes("selu", {0}, {{"scale", 2.0}, {"alpha", 3.0}}) == Numbers{6});
  CHECK(slopes("frac", {-1, 0, 1}) == Numbers{1, 1, 1});
}

TEST_CASE("rounding and interpolation are exact where they promise to be") {
  CHECK(run("round", {vector_of({0.5, 1.5, 2.5, -3.5, 0x1.fffffep-2, 0x1p23 + 1})}).values() ==
        Numbers{0, 2, 2, -4, 0, 0x1p23 + 1});
  CHECK(run("floor_divide", {vector_of({1}, DType::f64), 0.1}).values() == Numbers{9});
  const Array start = vector_of({0.1, 3e38, 1e-45}), end = vector_of({1e9, -3e38, 3e38});
  CHECK(run("lerp", {start, end, 0}).values() == start.values());
  CHECK(run("lerp", {start, end, 1}).values() == end.values());
  CHECK(run("lerp", {start, start, 0.3}).values() == start.values());
  CHECK(run("ldexp", {vector_of({0x1p-140, 0x1p100, 3, 0}), vector_of({200, -200, 5, 1000})}).values() ==
        Numbers{0x1p60, 0x1p-100, 96, 0});
}

TEST_CASE("NaN and the infinities are told apart") {
  const Array x = vector_of({NAN, HUGE_VAL, -HUGE_VAL, 1}, DType::f16);
  CHECK(run("isnan", {x}).values() == Numbers{1, 0, 0, 0});
  CHECK(run("isinf", {x}).values() == Numbers{0, 1, 1, 0});
  CHECK(run("isfinite", {x}).values() == Numbers{0, 0, 0, 1});
  CHECK(run("isclose", {x, x}).values() == Numbers{0, 1, 1, 1});
  CHECK(run("isclose", {x, x}, {{"equal_nan", true}}).values() == Numbers{1, 1, 1, 1});
  CHECK(run("nan_to_num", {x}).values() == Numbers{0, 65504, -65504, 1});
  CHECK(run("fmin", {x, 2}).values() == Numbers{2, 2, -HUGE_VAL, 1});
}

TEST_CASE("glu, prelu and maxout work along their axis") {
  const Array x = Array::of({2, 2}, {-2, 4, -6, 0});
  CHECK(run("glu", {Array::of({2, 2}, {2, 4, 0, HUGE_VAL})}, {{"dim", int64_t{0}}}).values() ==
        Numbers{1, 4});
  CHECK(run("prelu", {x, vector_of({0.5, 3})}).values() == Numbers{-1, 4, -3, 0});
  CHECK(run("prelu", {x, vector_of({0.5, 3})}, {{"dim", int64_t{0}}}).values() == Numbers{-1, 4, -18, 0});
  CHECK(run("maxout", {Array::of({1, 4, 1}, {1, 2, 4, 3})}).values() == Numbers{2, 4});
}

TEST_CASE("the elementwise composites refuse what they cannot do, in their own name") {
  const Array x = Array::full({2, 3}, 1), whole = vector_of({1}, DType::u8);
  CHECK_THROWS_WITH(run("glu", {x}), mentions("glu: dim 1 has 3 elements"));
  CHECK_THROWS_WITH(run("maxout", {x}), mentions("maxout: dim 1 has 3 elements"));
  CHECK_THROWS_WITH(run("prelu", {x, vector_of({1, 2})}), mentions("prelu: weight has 2 elements"));
  CHECK_THROWS_WITH(run("add_n", {x, vector_of({1, 2, 3})}), mentions("add_n: the terms must have one type"));
  CHECK_THROWS_WITH(run("celu", {x}, {{"alpha", 0.0}}), mentions("celu: alpha"));
  CHECK_THROWS_WITH(run("softshrink", {x}, {{"lambd", -1.0}}), mentions("softshrink: lambd"));
  CHECK_THROWS_WITH(run("round", {x}, {{"decimals", int64_t{400}}}), mentions("round: decimals"));
  CHECK_THROWS_WITH(run("clamp", {whole}, {{"min", 0.5}}),
                    mentions("clamp: min is 0.5, which u8 cannot hold"));
  CHECK_THROWS_WITH(run("full_like", {whole}, {{"fill_value", 256.0}}), mentions("u8 cannot hold"));
}
