// Diagonals and triangles of matrices.
#include <algorithm>

#include "prim/composite_rules/array_parts.h"

namespace prim::arrays {
namespace {

// For each element of the last two axes, how far it lies above the given diagonal.
Value above_diagonal(Builder& builder, const Shape& shape, int64_t diagonal) {
  if (shape.rank() < 2) fail("x has shape {}; it needs at least two axes", to_string(shape));
  const TensorType matrix{DType::i64, {shape[shape.rank() - 2], shape[shape.rank() - 1]}};
  return iota(builder, matrix, 1) - iota(builder, matrix, 0) -
         std::clamp(static_cast<double>(diagonal), -0x1p52, 0x1p52);
}

// The vectors along the last axis, each on a diagonal of a square of `others`.
Value on_diagonal(Value x, int64_t offset, const Operand& others) {
  const Dim below = max(Dim(0) - offset, Dim(0));
  const Dim size = size_of_axis(x, -1) + below + std::max<int64_t>(offset, 0);
  const Value column =
      reshape(widen_axis(x, -1, below, size), spliced(x, rank_of(x) - 1, rank_of(x), {size, 1}));
  return where(equal(above_diagonal(x.builder(), {size, size}, offset), 0), column, others);
}

}  // namespace

void declare_diagonals(Catalogue& ops) {
  for (const bool upper : {false, true}) {
    declare(ops, {.name = upper ? "triu" : "tril",
                  .summary = fmt::format("x with zeros {} a diagonal of its last two axes",
                                         upper ? "below" : "above"),
                  .attributes = {{"diagonal", 0}},
                  .examples = {{{{2, 4, 5}}},
                               {{{5, 3}}, {{"diagonal", -1}}, integers()},
                               {{{0, 3}}},
                               {{{70, 67}}, {{"diagonal", 2}}}},
                  .in_place = true,
                  .rule = [upper](Value x, const Attributes& a) {
                    const Value height = above_diagonal(x.builder(), x.shape(), a.integer("diagonal"));
                    return where(upper ? height >= 0 : height <= 0, x, 0);
                  }});
  }
  declare(ops, {.name = "diagonal",
                .summary = "a diagonal of the axes dim1 and dim2, along a new last axis",
                .attributes = {{"offset", 0}, {"dim1", 0, {}, {"axis1"}}, {"dim2", 1, {}, {"axis2"}}},
                .examples = {{{{4, 2, 3}}, {{"offset", 1}, {"dim1", -1}, {"dim2", 0}}},
                             {{{3, 4}}},
                             {{{3, 4}}, {{"offset", 5}}}},
                .rule = [](Value x, const Attributes& a) {
                  return diagonal_of(x, a.integer("offset"), a.integer("dim1"), a.integer("dim2"));
                }});
  declare(ops,
          {.name = "diag_embed",
           .summary = "zeros, with the last axis of x on a diagonal of the new axes dim1 and dim2",
           .attributes = {{"offset", 0}, {"dim1", -2}, {"dim2", -1}},
           .examples = {{{{2, 3}}, {{"offset", -1}, {"dim1", 2}, {"dim2", 0}}}, {{{0}}, {{"offset", 2}}}},
           .rule = [](Value x, const Attributes& a) {
             return call(
                 "movedim", {on_diagonal(x, a.integer("offset"), 0)},
                 {{"source", Axes{-2, -1}}, {"destination", Axes{a.integer("dim1"), a.integer("dim2")}}});
           }});
  declare(ops,
          {.name = "diag",
           .summary = "a vector on a diagonal of a matrix of padding_value, or a matrix's diagonal",
           .attributes = {{"diagonal", 0, {}, {"offset"}}, {"padding_value", 0.0}},
           .examples = {{{{3}}, {{"diagonal", 1}, {"padding_value", 2}}}, {{{4, 3}}, {{"diagonal", -1}}}},
           .rule = [](Value x, const Attributes& a) {
             if (rank_of(x) == 2) return diagonal_of(x, a.integer("diagonal"), 0, 1);
             if (rank_of(x) != 1)
               fail("x has shape {}; it must be a vector or a matrix", to_string(x.shape()));
             return on_diagonal(x, a.integer("diagonal"), number_for(x, a, "padding_value"));
           }});
  declare(
      ops,
      {.name = "eye",
       .aliases = {"eye_like"},
       .summary = "ones on a diagonal of the last two axes and zeros elsewhere, in the shape and dtype of x",
       .notes = "The sizes come from x and not from attributes, so that they may be symbols.",
       .inputs = {{.name = "x", .differentiable = false}},
       .attributes = {{"diagonal", 0, {}, {"k"}}},
       .examples = {{{{3, 4}}}, {{{2, 4, 3}}, {{"diagonal", -1}}, integers()}},
       .rule = [](Value x, const Attributes& a) {
         const Value on = equal(above_diagonal(x.builder(), x.shape(), a.integer("diagonal")), 0);
         return broadcast(convert(on, x.dtype()), x.shape());
       }});
}

}  // namespace prim::arrays
