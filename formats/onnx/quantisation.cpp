// The ops on 8-bit integers with a scale and a zero point. Their products are made in f64, where they are
// exact.
#include "prim/formats/onnx/rules.h"

namespace prim::onnx {
namespace {

// A scale or a zero point, laid out to broadcast against x: one number, one for each place along the axis, or
// one for each block there.
Value spread(Value parameter, Value x, int64_t axis, int64_t block = 0) {
  if (parameter.shape().count() == 1) return reshape(parameter, {});
  if (block == 0)
    return fitted(rank_of(parameter) == 1 ? along(parameter, axis, rank_of(x)) : parameter, x.shape());
  if (block < 0) fail("block_size is {}", block);
  return take_slices(parameter, axis,
                     arange(x.builder(), x.shape()[axis_of(x, axis)]) / static_cast<double>(block));
}

// Input i less its zero point, which is input `zero`.
Value centred(Call& c, size_t i, size_t zero, int64_t axis, DType working = DType::f64, int64_t block = 0) {
  if (is_float(c[i].dtype())) fail("a quantised input is {}", name_of(c[i].dtype()));
  const Value x = convert(c[i], working);
  return c.has(zero) ? x - convert(spread(c[zero], x, axis, block), working) : x;
}

Value quantised(Value steps, Value zero) {
  if (zero.dtype() != DType::u8 && zero.dtype() != DType::i8)
    unsupported("the dtype {} is unsupported", name_of(zero.dtype()));
  const double least = zero.dtype() == DType::u8 ? 0 : -128;
  return convert(clamp(call("round", {widened(steps)}) + zero, least, least + 255), zero.dtype());
}

Value quantize(Call& c) {
  const int64_t axis = c.integer("axis", 1), block = c.integer("block_size", 0);
  c.accept("saturate");  // for 8-bit floats alone
  const DType precision = c.dtype("precision", is_float(c[1].dtype()) ? c[1].dtype() : DType::f64);
  const DType dtype = c.dtype("output_dtype", c.has(2) ? c[2].dtype() : DType::u8);
  const Value x = convert(c[0], precision);
  return quantised(x / convert(spread(c[1], x, axis, block), precision),
                   c.has(2) ? spread(c[2], x, axis, block) : c.scalar(dtype, 0));
}

Value dequantize(Call& c) {
  const int64_t axis = c.integer("axis", 1), block = c.integer("block_size", 0);
  const Value x = centred(c, 0, 2, axis, DType::f32, block);
  return convert(x * spread(c.floats(1), x, axis, block), c.dtype("output_dtype", c[1].dtype()));
}

Values quantize_dynamically(Call& c) {
  const Value x = c.floats(0);
  const auto largest = [](Value v) { return max(reshape(amax(v, axes_from(0, rank_of(v))), {}), 0); };
  const Value below = largest(-x), range = largest(x) + below;
  const Value scale = where(equal(range, 0), 1, range / 255);
  const Value zero = quantised(below / scale, c.scalar(DType::u8, 0));
  return {quantised(x / scale, zero), scale, zero};
}

// Sums of products, brought to the scale and the zero point that are inputs 6 and 7.
Value requantised(Call& c, Value sums, Value left_scale, Value right_scale) {
  return quantised(sums * (widened(left_scale) * right_scale / spread(c[6], sums, -1)),
                   spread(c[7], sums, -1));
}

Value quantised_convolution(Call& c) {
  Values operands{centred(c, 0, 2, 1), centred(c, 3, 5, 0)};
  if (c.has(8)) operands.push_back(convert(c[8], DType::f64));
  const Value sums = convolution(c, operands);
  return requantised(c, sums, reshape(c.floats(1), {}), spread(c[4], sums, 1));
}

}  // namespace

Rules quantisation_rules() {
  return {
      {"QuantizeLinear", quantize},
      {"DequantizeLinear", dequantize},
      {"DynamicQuantizeLinear", quantize_dynamically},
      {"MatMulInteger",
       [](Call& c) {
         return convert(broadcast_product(centred(c, 0, 2, -2), centred(c, 1, 3, -1)), DType::i32);
       }},
      {"ConvInteger",
       [](Call& c) {
         return convert(convolution(c, {centred(c, 0, 2, 1), centred(c, 1, 3, 0)}), DType::i32);
       }},
      {"QLinearMatMul",
       [](Call& c) {
         const Value sums = broadcast_product(centred(c, 0, 2, -2), centred(c, 3, 5, -1));
         return requantised(c, sums, spread(c.floats(1), sums, -2), spread(c[4], sums, -1));
       }},
      {"QLinearConv", quantised_convolution},
  };
}

}  // namespace prim::onnx
