// Each elementwise primitive's partial derivatives, as (g, operands..., result) -> g times the derivative.
// Reverse mode passes a cotangent as g, and the checker an error radius.
#include "prim/primitives/value.h"
#include "prim/vjp/derivatives.h"

namespace prim {
namespace {

using V = Value;

V gaussian_slope(V x) { return exp(-square(within_tails(x))) * (2 / constants::sqrt_pi()); }

// As in PyTorch, a tie shares the gradient evenly.
V shared_at_tie(V g, V a, V b, V /*y*/) { return where(equal(a, b), g * 0.5, g); }

void define_partials(Catalogue& ops) {
  const auto partials = [&](std::string_view op, std::vector<Partial> list) {
    ops.edit(op).partials = std::move(list);
  };
  const Partial one{[](const Values& values, const Attributes&) { return values[0]; }};
  const Partial minus_one{[](const Values& values, const Attributes&) { return -values[0]; }};
  // Negated, so that a NaN reaches the gradient as it does the result.
  const Formula a_is_least = [](V a, V b) { return !(b < a); };
  const Formula b_is_least = [](V a, V b) { return !(a < b); };

  partials("add", {one, one});
  partials("sub", {one, minus_one});
  partials("neg", {minus_one});
  partials("mul", {{[](V g, V, V b, V) { return g * b; }}, {[](V g, V a, V, V) { return g * a; }}});
  partials("div", {{[](V g, V, V b, V) { return g / b; }}, {[](V g, V, V b, V y) { return -(y / b) * g; }}});
  partials("abs", {{[](V g, V x, V) { return where(x < 0, -g, where(x > 0, g, 0)); }}});
  // Ordered comparisons, unlike an equality, mark a kink for the checker.
  partials("copysign",
           {{[](V g, V a, V, V y) { return where((a <= 0) & (a >= 0), 0, where(equal(a, y), g, -g)); }}, {}});
  partials("sqrt", {{[](V g, V, V y) { return g / (2 * y); }}});
  partials("maximum", {{shared_at_tie, b_is_least}, {shared_at_tie, a_is_least}});
  partials("minimum", {{shared_at_tie, a_is_least}, {shared_at_tie, b_is_least}});
  partials(
      "where",
      {{}, {one.times, [](V mask, V, V) { return mask; }}, {one.times, [](V mask, V, V) { return !mask; }}});

  partials("exp", {{[](V g, V, V y) { return g * y; }}});
  // y + 1 would cancel for negative x.
  partials("expm1", {{[](V g, V x, V) { return g * exp(x); }}});
  partials("log2", {{[](V g, V x, V) { return g * (1 / constants::ln2()) / x; }}});
  partials("log1p", {{[](V g, V x, V) { return g / (1 + x); }}});
  partials("erf", {{[](V g, V x, V) { return g * gaussian_slope(x); }}});
  partials("erfc", {{[](V g, V x, V) { return -g * gaussian_slope(x); }}});
  partials("sin", {{[](V g, V x, V) { return g * cos(x); }}});
  partials("cos", {{[](V g, V x, V) { return -g * sin(x); }}});
  // I(n)' = (I(n-1) + I(n+1)) / 2, which neither cancels nor divides by x.
  partials("bessel_i", {{[](V g, V x, V, const Attributes& a) {
             const int64_t n = a.integer("order");
             return g * (n == 0 ? bessel_i(x, 1) : bessel_i(x, n - 1) * 0.5 + bessel_i(x, n + 1) * 0.5);
           }}});
}

// Sums g over the axes along which x was stretched.
V summed_back(V x, V g) {
  const Shape from = x.shape();
  const Shape to = g.shape();
  const size_t added = to.rank() - from.rank();
  std::vector<int64_t> axes;
  for (size_t axis = 0; axis < to.rank(); ++axis) {
    if (axis < added || from[axis - added] != to[axis]) axes.push_back(static_cast<int64_t>(axis));
  }
  return reshape(convert(sum(convert(g, compute_type(g.dtype())), axes), g.dtype()), from);
}

// These ops are linear in each float operand.
void define_adjoints(Catalogue& ops) {
  using Axes = std::vector<int64_t>;
  ops.edit("transpose").vjp = [](V, V g, const Attributes& a) {
    const Axes& order = a.get<Axes>("dims");
    Axes inverse(order.size());
    for (int64_t axis = 0; axis < std::ssize(order); ++axis) inverse[order[axis]] = axis;
    return transpose(g, inverse);
  };
  ops.edit("slice").vjp = [](V x, V g, const Attributes& a) {
    return pad(g, a.get<Shape>("start"), a.get<Axes>("step"), x.shape());
  };
  ops.edit("pad").vjp = [](V x, V g, const Attributes& a) {
    return slice(g, a.get<Shape>("start"), a.get<Axes>("step"), x.shape());
  };
  ops.edit("gather").vjp = [](V x, V index, V g, const Attributes& a) {
    return Values{scatter_add(full_like(x, 0), a.integer("dim"), index, g), {}};
  };
  ops.edit("scatter_add").vjp = [](V, V index, V, V g, const Attributes& a) {
    return Values{g, {}, gather(g, a.integer("dim"), index)};
  };
  ops.edit("matmul").vjp = [](V a, V b, V g) {
    return Values{matmul(g, matrix_transpose(b)), matmul(matrix_transpose(a), g)};
  };
}

}  // namespace

void define_primitive_derivatives(Catalogue& catalogue) {
  define_partials(catalogue);
  define_adjoints(catalogue);
  catalogue.edit("convert").vjp = [](V x, V g) { return convert(g, x.dtype()); };
  catalogue.edit("broadcast").vjp = summed_back;
  catalogue.edit("reshape").vjp = [](V x, V g) { return reshape(g, x.shape()); };
  catalogue.edit("sum").vjp = [](V x, V g) { return broadcast(g, x.shape()); };
  catalogue.edit("amax").vjp = [](V x, V g, const Attributes& a) {
    const auto& axes = a.get<std::vector<int64_t>>("dim");
    const V is_maximum = equal(x, amax(x, axes));
    const V ties = sum(convert(is_maximum, compute_type(g.dtype())), axes);
    return where(is_maximum, convert(g / ties, g.dtype()), 0);
  };
}

}  // namespace prim
