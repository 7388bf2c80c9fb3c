// What the reductions, the scans, the indexing ops and the shape ops share. Their errors name no op, since
// type inference puts that of the op called in front.
#pragma once

#include <cmath>

#include "prim/composite_rules/composites.h"
#include "prim/composite_rules/examples.h"
#include "prim/primitives/axes.h"

namespace prim::arrays {

void declare_norms_and_moments(Catalogue& ops);
void declare_order_statistics(Catalogue& ops);
void declare_scans(Catalogue& ops);
void declare_scatters(Catalogue& ops);
void declare_joins_and_splits(Catalogue& ops);
void declare_rearrangements(Catalogue& ops);
void declare_diagonals(Catalogue& ops);

// Adds the op as one of general form.
void declare(Catalogue& ops, Op op);

AttributeSpec one_dim(int64_t fallback);
// `dim`, a list that is empty for all axes, and `keepdim`.
std::vector<AttributeSpec> over_dims();
Input index_input(std::string name = "index");

// For examples.
inline const Extents scalar;
inline std::vector<Tensor> integers(size_t inputs = 1) { return {inputs, drawn_as(DType::i32)}; }
inline std::vector<Tensor> masks(size_t inputs = 1) { return {inputs, drawn_as(DType::boolean)}; }

inline const Axes& list(const Attributes& a, std::string_view name) { return a.get<Axes>(name); }
inline bool flag(const Attributes& a, std::string_view name) { return a.get<bool>(name); }

// Whether a size is known to be below another. What hangs on a symbol is checked when that is bound.
inline bool surely_below(const Dim& a, const Dim& b) { return (a - b).as_constant().value_or(0) < 0; }

// As in PyTorch, a scalar has one axis to name.
inline Value with_an_axis(Value x) { return rank_of(x) == 0 ? reshape(x, {1}) : x; }
inline Value flattened(Value x) { return reshape(x, {x.shape().count()}); }
inline Dim size_of_axis(Value x, int64_t dim) { return x.shape()[axis_of(x, dim)]; }
// Counted from the front, for a value of this rank. Refuses one that is named twice.
Axes distinct_axes(const Axes& dims, int64_t rank);
// x's shape with the axes from `first` to `last` - 1 replaced.
Shape spliced(Value x, int64_t first, int64_t last, const Dims& dims);
// Refuses, now or when the symbols are bound, an axis that has not this size.
Value sized(Value x, int64_t axis, const Dim& size);
// One axis as several.
Value split_axis(Value x, int64_t axis, const Dims& dims);

// Refuses anything but floats.
Value floats(Value x);
// As in PyTorch, integers and masks are added and multiplied as i64.
inline Value summable(Value x) { return is_float(x.dtype()) ? x : convert(x, DType::i64); }
// An attribute's number as a scalar of x's dtype. Refuses one that an integer type does not hold.
Value number_for(Value x, const Attributes& a, std::string_view name);
// An exact map that turns the order round, and is its own inverse.
Value reversed_order(Value x);

Value as_index(Value index);
// An index from -size to -1 counts from the back.
Value from_either_end(Value index, const Dim& size);

// x as [the first k axes as one, the others...], and the row that each tuple of k indices names. Each index
// may count from the back, and is held to its own axis.
struct Rows {
  Rows(Value x, const Values& indices);

  Value table;
  Value index;  // a vector
  Shape shape;  // of the rows that are named: the indices' own, broadcast, and then x's other axes
};
// The vectors along the last axis of `index`, as k indices.
Values coordinates_of(Value index);

// The axes that the attributes `dim` and `keepdim` reduce.
struct Reduction {
  Reduction(Value x, const Axes& dims, bool keepdim);
  Reduction(Value x, const Attributes& a) : Reduction(x, list(a, "dim"), flag(a, "keepdim")) {}

  // x as [the axes that stay..., all that are reduced as one].
  Value lines(Value x) const;
  // The same, refusing lines that are empty.
  Value filled_lines(Value x) const;
  Value shaped(Value reduced) const { return reshape(reduced, shape); }

  Axes axes;
  Axes others;
  Dim count = 1;
  Shape shape;  // of the result
};

// Along the axis, the products of the first 0, 1, ..., n elements.
Value partial_products(Value x, int64_t axis);
Value diagonal_of(Value x, int64_t offset, int64_t dim1, int64_t dim2);

}  // namespace prim::arrays
