// The VJPs of the primitives that are not elementwise.
#include "prim/primitives/axes.h"
#include "prim/vjp/derivatives.h"

namespace prim {
namespace {

using V = Value;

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

void define_scans(Catalogue& ops) {
  // The same scan from the other end, with each factor one place on.
  ops.edit("linear_scan").vjp = [](V factor, V term, V g, const Attributes& a) {
    const int64_t dim = axis_of(term, a.integer("dim"));
    const auto wide = [](V x) { return convert(x, compute_type(x.dtype())); };
    const V dterm = flip(linear_scan(shifted(flip(wide(factor), dim), dim, 1), flip(wide(g), dim), dim), dim);
    const V dfactor = shifted(shifted(dterm, dim, -1) * linear_scan(wide(factor), wide(term), dim), dim, 1);
    return Values{convert(dfactor, g.dtype()), convert(dterm, g.dtype())};
  };
  ops.edit("running_max").vjp = [](V x, V g, const Attributes& a) {
    const int64_t dim = a.integer("dim");
    return scatter_add(full_like(x, 0), dim, running_argmax(x, dim), g);
  };
}

}  // namespace

void define_structural_vjps(Catalogue& catalogue) {
  define_scans(catalogue);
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
