#include <cmath>
#include <random>

#include "prim/ir/error.h"
#include "prim/ir/shape.h"
#include "tests/catch.h"

using namespace prim;

namespace {

const Dim n = Dim::symbol("n");
const Dim m = Dim::symbol("m");

// An expression, and its value at n = 7, m = 3.
std::pair<Dim, int64_t> random_dim(std::mt19937& random, int depth) {
  if (depth == 0) {
    const auto pick = static_cast<int64_t>(random() % 9);
    return pick == 0
               ? std::pair<Dim, int64_t>(n, 7)
               : (pick < 3 ? std::pair<Dim, int64_t>(m, 3) : std::pair<Dim, int64_t>(pick - 5, pick - 5));
  }
  const auto [a, x] = random_dim(random, depth - 1);
  const auto [b, y] = random_dim(random, depth - 1);
  switch (random() % 6) {
    case 0: return {a - b, x - y};
    case 1: return {a * b, x * y};
    case 2: return {min(a, b), std::min(x, y)};
    case 3: return {max(a, b), std::max(x, y)};
    case 4:
      if (y != 0)
        return {floor_div(a, b),
                static_cast<int64_t>(std::floor(static_cast<double>(x) / static_cast<double>(y)))};
      [[fallthrough]];
    default: return {a + b, x + y};
  }
}

}  // namespace

TEST_CASE("equal dimension expressions compare equal") {
  CHECK(n + m == m + n);
  CHECK((n + 1) * (n - 1) == n * n - 1);
  CHECK(floor_div(n * m * 4, m * 2) == n * 2);
  CHECK((n - n).as_constant() == 0);
  CHECK(min(n + 1, n) == n);
  CHECK(n * m != n + m);
  CHECK(to_string(floor_div(n + 1, 2) * 3 - m) == "-m + 3*floor_div(1 + n, 2)");
}

TEST_CASE("simplifying a dimension never changes its value") {
  std::mt19937 random(1);
  for (int i = 0; i < 500; ++i) {
    const auto [dim, value] = random_dim(random, 3);
    REQUIRE(dim.evaluate({{"n", 7}, {"m", 3}}) == value);
  }
}

TEST_CASE("sizes are 64-bit, and an overflow is refused") {
  CHECK((n * n).evaluate({{"n", int64_t{1} << 31}}) == int64_t{1} << 62);
  CHECK_THROWS_WITH((n * n).evaluate({{"n", int64_t{1} << 32}}), mentions("64 bits"));
  CHECK_THROWS_WITH(n.evaluate({}), mentions("'n'"));
}

TEST_CASE("a literal 1 broadcasts, and a symbol never does") {
  CHECK(broadcast_shapes({n, 1}, {m}, "add") == Shape{n, m});
  CHECK_THROWS_WITH(broadcast_shapes({n}, {m}, "add"), mentions("add: shapes [n] and [m] do not broadcast"));
}
