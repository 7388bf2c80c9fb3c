#include <cmath>
#include <numeric>

#include "prim/composite_rules/contraction.h"

namespace prim {
namespace {

using namespace networks;  // NOLINT(google-build-using-namespace): the vocabulary of these rules

Value matrix_product(std::string_view op, Value a, Value b, size_t a_rank, size_t b_rank) {
  require_rank(op, "the left factor", a, a_rank, a_rank);
  require_rank(op, "the right factor", b, b_rank, b_rank);
  if (a_rank == 3 && a.shape()[0] != b.shape()[0])
    fail("{}: shapes {} and {} hold different numbers of matrices", op, to_string(a.shape()),
         to_string(b.shape()));
  return broadcast_matmul(op, a, b);
}

Value plus_bias(std::string_view op, Value y, const Values& operands, size_t place) {
  require_one_dtype(op, operands);
  return operands.size() > place ? y + stretched(op, "bias", operands[place], y.shape()) : y;
}

// A product of two operands of fixed ranks, and the op that adds it to a third.
struct Product {
  std::string name, adding, summary;
  std::vector<Input> factors;
  std::vector<Extents> shapes;  // of a small example: the factors and the result
};

void declare_with_sum(Catalogue& ops, const Product& product) {
  const auto& [name, adding, summary, factors, shapes] = product;
  const auto multiply = [ranks = std::pair(shapes[0].size(), shapes[1].size())](std::string_view op, Value a,
                                                                                Value b) {
    return matrix_product(op, a, b, ranks.first, ranks.second);
  };
  ops.add({.name = name,
           .summary = summary,
           .form = Form::general,
           .inputs = factors,
           .examples = {{{shapes[0], shapes[1]}}},
           .rule = [multiply, op = name](Value a, Value b) { return multiply(op, a, b); }});
  ops.add({.name = adding,
           .summary = fmt::format("beta * x + alpha * {}({}, {})", name, factors[0].name, factors[1].name),
           .notes = "x is broadcast to the product. With beta = 0 it is ignored, NaN and all.",
           .form = Form::general,
           .inputs = {{"x"}, factors[0], factors[1]},
           .attributes = {{"beta", 1.0}, {"alpha", 1.0}},
           .examples = {{{shapes[2], shapes[0], shapes[1]}, {{"beta", 0.5}, {"alpha", -1.5}}},
                        {{Extents{}, shapes[0], shapes[1]}, {{"beta", 0.0}}}},
           .in_place = true,
           .rule = [multiply, op = adding](Value x, Value a, Value b, const Attributes& with) {
             require_one_dtype(op, {x, a});
             const auto scaled = [&](Value term, const char* factor) {
               const double by = with.number(factor);
               if (!is_float(x.dtype()) && by != std::trunc(by))
                 fail("{}: {} is {}; with integers it must be whole", op, factor, by);
               return by == 1 ? term : term * by;
             };
             const Value y = scaled(multiply(op, a, b), "alpha");
             const Value start = stretched(op, "x", x, y.shape());
             return with.number("beta") == 0 ? y : scaled(start, "beta") + y;
           }});
}

// Each axis of a is followed by its like in b, and the pairs are merged.
Value kron(Value a, Value b) {
  Dims left, right, merged;
  for (int place = -static_cast<int>(std::max(rank(a), rank(b))); place < 0; ++place) {
    const auto size_in = [&](Value x) {
      return rank(x) < static_cast<size_t>(-place) ? Dim(1) : size(x, place);
    };
    left.insert(left.end(), {size_in(a), 1});
    right.insert(right.end(), {1, size_in(b)});
    merged.push_back(size_in(a) * size_in(b));
  }
  if (left.size() > max_rank) fail("kron: the operands may have at most {} axes", max_rank / 2);
  return reshape(reshape(a, Shape(left)) * reshape(b, Shape(right)), Shape(merged));
}

Value tensordot(Value a, Value b, const Attributes& with) {
  Integers a_axes = with.get<Integers>("dims_a"), b_axes = with.get<Integers>("dims_b");
  if (a_axes.size() != b_axes.size()) fail("tensordot: dims_a and dims_b must be of one length");
  if (const int64_t count = with.integer("dims"); a_axes.empty()) {
    if (count < 0 || count > static_cast<int64_t>(std::min(rank(a), rank(b))))
      fail("tensordot: dims is {}, for shapes {} and {}", count, to_string(a.shape()), to_string(b.shape()));
    for (int64_t axis = 0; axis < count; ++axis) a_axes.push_back(axis - count), b_axes.push_back(axis);
  }
  Integers result(rank(a) + rank(b));
  std::iota(result.begin(), result.end(), 0);
  const auto middle = result.begin() + static_cast<ptrdiff_t>(rank(a));
  Term left{a, {result.begin(), middle}}, right{b, {middle, result.end()}};
  for (size_t i = 0; i < a_axes.size(); ++i) {
    const int64_t label = left.labels[normalise_axis(a_axes[i], rank(a), "tensordot")];
    int64_t& partner = right.labels[normalise_axis(b_axes[i], rank(b), "tensordot")];
    if (std::erase(result, label) + std::erase(result, partner) != 2)
      fail("tensordot: an axis is named twice");
    partner = label;
  }
  return contract("tensordot", {left, right}, result);
}

Value cross(Value a, Value b, const Attributes& with) {
  require_one_dtype("cross", {a, b});
  const Shape shape = broadcast_shapes(a.shape(), b.shape(), "cross");
  const Integers& dim = with.get<Integers>("dim");
  const size_t axis = dim.empty() ? std::ranges::find(shape.dims(), Dim(3)) - shape.dims().begin()
                                  : normalise_axis(dim[0], shape.rank(), "cross");
  const int place = static_cast<int>(axis) - static_cast<int>(shape.rank());
  if (dim.size() > 1 || rank(a) != rank(b) || place == 0 || size(a, place) != 3 || size(b, place) != 3) {
    fail("cross: shapes {} and {} must be of one rank, with 3 elements along one dim", to_string(a.shape()),
         to_string(b.shape()));
  }
  const auto ahead = [&](Value x, double steps) {
    return gather(x, place, fmod(places(x, place) + steps, 3));
  };
  return ahead(a, 1) * ahead(b, 2) - ahead(a, 2) * ahead(b, 1);
}

Value bilinear(const Values& in, const Attributes& /*none*/) {
  const Value a = in[0], b = in[1], weight = in[2];
  require_rank("bilinear", "weight", weight, 3, 3);
  if (rank(a) == 0 || a.shape() != joined(leading(a, 1), {size(weight, -2)}) ||
      b.shape() != joined(leading(a, 1), {size(weight, -1)})) {
    fail("bilinear: x1 is {}, x2 is {} and weight is {}; they must be [..., m], [..., n] and [out, m, n]",
         to_string(a.shape()), to_string(b.shape()), to_string(weight.shape()));
  }
  require_one_dtype("bilinear", in);
  return plus_bias("bilinear", einsum("...i,oij,...j->...o", {a, weight, b}), in, 3);
}

Attributes equation(std::string text) { return {{"equation", std::move(text)}}; }

}  // namespace

void declare_products(Catalogue& ops) {
  const std::vector<Input> two{{"a"}, {"b"}};
  const Input bias{.name = "bias", .optional = true};

  ops.add(
      {.name = "broadcast_matmul",
       .aliases = {"linalg_matmul"},
       .summary = "the matrix product of NumPy and PyTorch: vectors are allowed, and batch axes broadcast",
       .form = Form::general,
       .inputs = two,
       .examples = {{{{2, 1, 2, 3}, {2, 3, 1}}}, {{{3}, {2, 3, 2}}}, {{{2, 2, 3}, {3}}}, {{{2, 0}, {0, 3}}}},
       .rule = [](Value a, Value b) { return broadcast_matmul("matmul", a, b); }});

  declare_with_sum(ops, {"mm", "addmm", "the product of two matrices", two, {{2, 3}, {3, 2}, {2, 2}}});
  declare_with_sum(
      ops,
      {"bmm", "baddbmm", "the products of two batches of matrices", two, {{2, 1, 3}, {2, 3, 2}, {2, 1, 2}}});
  declare_with_sum(ops,
                   {"mv", "addmv", "a matrix times a vector", {{"matrix"}, {"vector"}}, {{2, 3}, {3}, {2}}});

  ops.add({.name = "linear",
           .summary = "x @ transpose(weight) + bias",
           .notes = "weight is [out, in], as in PyTorch. Paddle's is [in, out].",
           .form = Form::general,
           .inputs = {{"x"}, {"weight"}, bias},
           .examples = {{{{2, 1, 3}, {2, 3}, {2}}},
                        {{{3}, {2, 3}}},
                        {{{0, 3}, {2, 3}, {2}}},
                        {{{67, 263}, {70, 263}, {70}}}},
           .rule = [](const Values& in, const Attributes&) {
             const Value x = in[0], weight = in[1];
             require_rank("linear", "weight", weight, 1, 2);
             if (rank(x) == 0 || size(x, -1) != size(weight, -1)) {
               fail("linear: x has shape {} and weight {}; they must be [..., in] and [out, in]",
                    to_string(x.shape()), to_string(weight.shape()));
             }
             const Value y =
                 broadcast_matmul("linear", x, rank(weight) == 2 ? matrix_transpose(weight) : weight);
             return plus_bias("linear", y, in, 2);
           }});

  ops.add({.name = "bilinear",
           .summary = "y[..., o] = x1 @ weight[o] @ x2 + bias[o]",
           .form = Form::general,
           .inputs = {{"x1"}, {"x2"}, {"weight"}, bias},
           .examples = {{{{2, 2}, {2, 3}, {2, 2, 3}, {2}}}, {{{2}, {1}, {1, 2, 1}}}},
           .rule = bilinear});

  ops.add({.name = "dot",
           .aliases = {"vdot"},
           .summary = "the sum of a * b",
           .notes = "Of two vectors; or, as in Paddle, of each pair of rows of two matrices.",
           .form = Form::general,
           .inputs = two,
           .examples = {{{{4}, {4}}}, {{{2, 3}, {2, 3}}}, {{{0}, {0}}}, {{{300}, {300}}}},
           .rule = [](Value a, Value b) {
             require_rank("dot", "a", a, 1, 2);
             if (a.type() != b.type())
               fail("dot: a is {} and b is {}; they must be alike", to_string(a.type()), to_string(b.type()));
             return reshape_last(sum(a * b, {-1}), 1, {});
           }});

  ops.add(
      {.name = "outer",
       .aliases = {"ger"},
       .summary = "y[i, j] = a[i] * b[j]",
       .notes = "Operands that are not vectors are flattened, as in Paddle and NumPy; PyTorch refuses them.",
       .form = Form::general,
       .inputs = two,
       .examples = {{{{2}, {3}}}, {{{0}, {2}}}},
       .rule = [](Value a, Value b) {
         return reshape(a, {a.shape().count(), 1}) * reshape(b, {b.shape().count()});
       }});

  ops.add({.name = "kron",
           .summary = "the Kronecker product: a block a[i, j] * b for each element of a",
           .form = Form::general,
           .inputs = two,
           .examples = {{{{2, 2}, {1, 3}}}, {{{2}, {2, 2}}}, {{Extents{}, Extents{}}}},
           .rule = kron});

  ops.add(
      {.name = "tensordot",
       .summary = "the sum of products over a's last and b's first `dims` axes, or over dims_a and dims_b",
       .form = Form::general,
       .inputs = two,
       .attributes = {{"dims", int64_t{2}, {}, {"axes"}}, {"dims_a", Integers{}}, {"dims_b", Integers{}}},
       .examples = {{{{2, 2, 2}, {2, 2, 1}}},
                    {{{3, 2}, {2, 3}}, {{"dims_a", Integers{0}}, {"dims_b", Integers{-1}}}},
                    {{{2}, Extents{}}, {{"dims", int64_t{0}}}}},
       .rule = tensordot});

  ops.add({.name = "cross",
           .summary = "the cross product of the vectors along dim",
           .notes = "Without dim, the first axis that has 3 elements, as in torch.cross and Paddle.",
           .form = Form::general,
           .inputs = two,
           .attributes = {{"dim", Integers{}, {}, {"axis"}}},
           .examples = {{{{3, 2}, {3, 1}}}, {{{1, 3}, {2, 3}}, {{"dim", Integers{-1}}}}},
           .rule = cross});

  ops.add({.name = "einsum",
           .summary = "the sum of products that the equation spells, such as 'bij,bjk->bik'",
           .notes =
               "Takes ellipses, repeated subscripts and an implied result, and stretches axes of size 1. "
               "Operands are multiplied from left to right; no cheaper order is sought.",
           .form = Form::general,
           .inputs = {{.name = "operands", .repeats = true}},
           .attributes = {{"equation", std::string("...")}},
           .examples = {{{{2, 1, 3}, {3, 2}}, equation("...ij, ...jk")},
                        {{{2, 2, 2}}, equation("iji->j")},
                        {{{2, 2}, {2, 2}, {2}}, equation("iI,Ij,i->ji")},
                        {{{2, 0}, Extents{}}, equation("ij,->i")}},
           .rule = [](const Values& operands, const Attributes& a) {
             return einsum(a.text("equation"), operands);
           }});
}

}  // namespace prim
