#include <prim/eager.h>

#include <thread>

#include "prim/composite_rules/composites.h"
#include "prim/vjp/derivatives.h"
#include "tests/catch.h"

using namespace prim;

namespace {

using Numbers = std::vector<double>;

Array vector_of(const Numbers& values, DType dtype = DType::f64) {
  return Array::of({std::ssize(values)}, values, dtype);
}

Array leaf(const Numbers& values) { return vector_of(values).require_gradient(); }

bool near(const Array& array, const Numbers& expected) {
  return std::ranges::equal(array.values(), expected,
                            [](double a, double b) { return std::abs(a - b) < 1e-12; });
}

}  // namespace

TEST_CASE("an op is a function with its attributes as arguments") {
  const Array x = vector_of({-2, 3});
  CHECK(leaky_relu(x, 0.25).values() == Numbers{-0.5, 3});
  CHECK(leaky_relu(x, 0.5).values() == Numbers{-1, 3});
  CHECK(silu(x).values() == swish(x).values());
  CHECK((1 - x * x / 2).values() == Numbers{-1, -3.5});
  CHECK(where(x < 0, 7, x).values() == Numbers{7, 3});
  CHECK(near(layer_norm(x, vector_of({2, 2}), vector_of({1, 1}), 0), {-1, 3}));
}

TEST_CASE("the same names still build graphs") {
  Builder builder(builtin_catalogue());
  const Value x = builder.input("x", {DType::f32, {2, 3}});
  CHECK(sum(pow(swish(x) + 1, 2.0), {1}).shape() == Shape{2, 1});
}

TEST_CASE("the structural primitives take PyTorch's arguments") {
  const Array x = Array::of({2, 3}, {1, 2, 3, 4, 5, 6});
  static_assert(!std::is_convertible_v<bool, eager::Integers>);
  CHECK(sum(x).sizes().empty());
  CHECK(sum(x, -1).values() == Numbers{6, 15});
  CHECK(amax(x, {0, 1}, true).sizes() == Extents{1, 1});
  CHECK(reshape(x, {-1, 2}).sizes() == Extents{3, 2});
  CHECK(transpose(x, 0, -1).values() == Numbers{1, 4, 2, 5, 3, 6});
  CHECK(slice(x, 1, -2).values() == Numbers{2, 3, 5, 6});
  CHECK(matmul(x, Array::full({3}, 1)).values() == Numbers{6, 15});
  CHECK(gather(x, Array::of({1, 2}, {2, 0}, DType::i64), 1).values() == Numbers{3, 1});
}

TEST_CASE("inputs may be left out or repeated, and results may be several") {
  const Array x = Array::of({1, 4}, {3, 1, 2, 5}, DType::f64);
  CHECK(layer_norm(x, {}, vector_of({0, 0, 0, 0})).values() == layer_norm(x).values());
  CHECK(concat({x, x, x}, 1).sizes() == Extents{1, 12});
  CHECK(split(x, 3, 1).size() == 2);
  CHECK(max_pool1d(x, 2).values() == Numbers{3, 5});
  CHECK(max_pool1d_with_indices(x, 2).at(1).values() == Numbers{0, 3});
  const auto [values, indices] = topk(x.require_gradient(), 2);
  CHECK(indices.values() == Numbers{3, 0});
  CHECK(grad(sum(values), {x})[0].values() == Numbers{1, 0, 0, 1});
}

TEST_CASE("a number is not spoilt by the dtype beside it") {
  CHECK((vector_of({1024}, DType::f16) * 0x1p-30).values() == Numbers{0x1p-20});
  CHECK((vector_of({3}, DType::i32) * 0.5).values() == Numbers{1.5});
  CHECK((vector_of({3}, DType::i32) * 2).dtype() == DType::i32);
  CHECK((vector_of({3}, DType::u8) - 128.0).values() == Numbers{-125});
  CHECK(sqrt(vector_of({9}, DType::i32)).values() == Numbers{3});
  CHECK((vector_of({3}, DType::i32) / 2).values() == Numbers{1.5});
  CHECK(((vector_of({3}) > 0) + 1).values() == Numbers{2});
  CHECK_THROWS_WITH(vector_of({3}, DType::i32) *= 0.5, mentions("mul_: the result is f32"));
}

TEST_CASE("backward adds to the leaves, through shared and broadcast values") {
  const Array x = leaf({1, 2, 3});
  const Array scale = leaf({2});
  const Array h = x * scale;
  const Array y = sum(h * h + x);
  backward(y);
  CHECK(x.gradient().values() == Numbers{9, 17, 25});
  CHECK(scale.gradient().values() == Numbers{56});
  backward(y);
  CHECK(scale.gradient().values() == Numbers{112});
  scale.clear_gradient();
  CHECK(!scale.gradient().exists());
  CHECK(grad(y, {h})[0].values() == Numbers{4, 8, 12});
  CHECK(grad(y, {leaf({1})})[0].values() == Numbers{0});
}

TEST_CASE("gradients have gradients") {
  const Array x = leaf({0.5});
  Array y = sin(x);
  for (const double expected : {std::cos(0.5), -std::sin(0.5), -std::cos(0.5)}) {
    y = grad(y, {x})[0];
    CHECK(near(y, {expected}));
  }
}

TEST_CASE("an in-place op keeps what its gradient needs") {
  const Array x = leaf({1, 2});
  const Array h = x * 2;
  CHECK(log_(h).tensor().data == h.tensor().data);
  mul_(h, h);
  CHECK(h.version() == 2);
  backward(sum(h));
  CHECK(near(x.gradient(), {2 * std::log(2), std::log(4)}));
}

TEST_CASE("backward refuses an array that was overwritten, and only if it needs it") {
  const Array x = leaf({1, 2});
  const Array h = x * 2;
  const Array needs = sum(sin(h) + x);
  const Array does_not = sum(h + 1);
  relu_(GENERATE(true, false) ? h : h.detached().view({1}, {1}, 1));
  CHECK_THROWS_WITH(backward(needs), mentions("sin: its gradient needs x, which relu_ has overwritten"));
  CHECK(!x.gradient().exists());
  backward(does_not);
  CHECK(x.gradient().values() == Numbers{2, 2});
}

TEST_CASE("a refused write changes nothing") {
  const Array x = vector_of({-1, -2, -3, -4});
  const Array bad_index = Array::of({2}, {0, 4}, DType::i64);
  CHECK_THROWS_WITH(relu_(x.view({2, 4}, {0, 1})), mentions("relu_: x repeats its elements"));
  CHECK_THROWS_WITH(relu_(x.view({3, 2}, {1, 1})), mentions("relu_: x repeats its elements"));
  CHECK_THROWS_WITH(x.view({3}, {1}, 1) += x.view({3}, {1}), mentions("add_: b partly overlaps a"));
  CHECK_THROWS_WITH(x += Array::full({2, 4}, 1), mentions("add_: the result has shape [2, 4]"));
  CHECK_THROWS_WITH(softmax_(x, 1), mentions("softmax: dim 1 is out of range"));
  CHECK_THROWS_WITH(scatter_add_(x, bad_index, vector_of({1, 1})), mentions("scatter_add: index 4"));
  x.require_gradient();
  CHECK_THROWS_WITH(relu_(x), mentions("relu_: x is a leaf"));
  CHECK(x.values() == Numbers{-1, -2, -3, -4});
  CHECK(x.version() == 0);
}

TEST_CASE("views that interleave may be combined in place, and a leaf updated under NoGradients") {
  const Array x = vector_of({1, 2, 3, 4});
  x.view({2}, {2}) += x.view({2}, {2}, 1);
  x.require_gradient();
  const NoGradients unrecorded;
  x -= 1;
  CHECK(x.values() == Numbers{2, 1, 6, 3});
  CHECK(!exp(x).needs_gradient());
}

TEST_CASE("misuse of an array names its cause") {
  const Array x = leaf({1, 2});
  CHECK_THROWS_WITH(backward(x * 2), mentions("needs a cotangent"));
  CHECK_THROWS_WITH(backward(x * 2, vector_of({1})), mentions("dy is f64 1"));
  CHECK_THROWS_WITH(backward(vector_of({1})), mentions("not computed from any array"));
  CHECK_THROWS_WITH(relu(Array()), mentions("relu: x is absent"));
  CHECK_THROWS_WITH(x.view({1}, {1}), mentions("use detached()"));
  CHECK_THROWS_WITH(x.detached().view({2}, {1}, 1), mentions("reaches outside"));
  CHECK_THROWS_WITH(x.detached().view({2}, {-1}), mentions("reaches outside"));
}

TEST_CASE("a long chain is walked and freed without recursion") {
  const Array x = leaf({0});
  Array y = x;
  for (int i = 0; i < 100'000; ++i) y = -y;
  backward(y);
  CHECK(x.gradient().values() == Numbers{1});
}

TEST_CASE("threads share functions, programs and leaves") {
  const Array weight = leaf({1});
  const auto work = [&] {
    for (int64_t size = 1; size <= 300; ++size) backward(sum(Array::full({size}, 2, DType::f64) * weight));
  };
  {
    const std::array threads{std::jthread(work), std::jthread(work), std::jthread(work)};
  }
  CHECK(weight.gradient().values() == Numbers{3 * 300 * 301});
}
