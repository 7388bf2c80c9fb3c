// Window functions, and Fourier transforms as matrix products. Both are worked out in f64.
#include "prim/formats/onnx/rules.h"

namespace prim::onnx {
namespace {

using arrays::spliced;

Value window(Call& c) {
  const Dim size = c.size(0);
  const Value period = number_of(c.builder, size, DType::f64) - (c.flag("periodic", true) ? 0 : 1);
  const Value angle = arange(c.builder, size, DType::f64) * (2 * constants::pi()) / period;
  Numbers terms{0.5, 0.5, 0};
  if (c.is("BlackmanWindow")) terms = {0.42, 0.5, 0.08};
  if (c.is("HammingWindow"))
    terms = c.opset < 29 ? Numbers{25.0 / 46, 21.0 / 46, 0}
                         : Numbers{c.number("alpha", 0.54F), c.number("beta", 0.46F), 0};
  return convert(terms[0] - terms[1] * cos(angle) + terms[2] * cos(2 * angle),
                 c.dtype("output_datatype", DType::f32));
}

// x is [..., samples, 1 or 2], and is cut or padded to `length`. Gives [..., bins, 2].
Value transformed(Value x, const Dim& length, const Dim& bins, bool inverse) {
  Builder& builder = x.builder();
  const auto parts = dims_of(x).back().as_constant();
  if (parts != 1 && parts != 2)
    fail("the signal has shape {}; its last size must be 1 or 2", to_string(x.shape()));
  const Dim samples = least(dims_of(x).end()[-2], length);
  const TensorType grid{DType::i64, {samples, bins}};
  const Value turns =
      convert(fmod(iota(builder, grid, 0) * iota(builder, grid, 1), size_value(builder, length)), DType::f64);
  const Value n = number_of(builder, length, DType::f64),
              angle = turns / n * (constants::pi() * (inverse ? 2 : -2));
  const auto times = [&](int64_t part, Value matrix) {
    const Value signal = narrow(narrow(convert(x, DType::f64), -2, 0, samples), -1, part, 1);
    return broadcast_product(reshape(signal, spliced(signal, rank_of(x) - 1, rank_of(x), {})), matrix);
  };
  Values y{times(0, cos(angle)), times(0, sin(angle))};
  if (parts == 2) y = {y[0] - times(1, sin(angle)), y[1] + times(1, cos(angle))};
  const Value joined = applied("stack", y, {{"dim", int64_t{-1}}})[0];
  return inverse ? joined / n : joined;
}

Value fourier(Call& c) {
  require_rank(c.floats(0), 2, max_rank);
  const int64_t axis = c.opset < 20 ? c.axis(c[0], 1) : axis_of(c[0], c.has(2) ? c.integer(2) : -2);
  if (axis + 1 == rank_of(c[0]))
    fail("the last axis holds the real and imaginary parts, and cannot be transformed");
  Value x = move_axis(c[0], axis, -2);
  const bool inverse = c.flag("inverse"), half = c.flag("onesided");
  if (inverse && !half) unsupported("inverse=1 is unsupported without onesided=1");
  const Dim own = c[0].shape()[axis], length = c.has(1) ? c.size(1) : inverse ? (own - 1) * 2 : own;
  const Dim bins = floor_div(length, 2) + 1;
  if (!inverse)
    return convert(move_axis(transformed(x, length, half ? bins : length, false), -2, axis), x.dtype());
  // Each bin but the first and the middle one stands for its mirror image too.
  x = narrow(x, -2, 0, least(own, bins));
  const Value bin = places(x, -2), is_single = equal(bin, 0) | equal(2 * bin, size_value(c.builder, length));
  const Value y = transformed(where(is_single, x, 2 * x), length, length, true);
  return convert(move_axis(narrow(y, -1, 0, 1), -2, axis), x.dtype());
}

Value short_time_fourier(Call& c) {
  const Value x = c.floats(0);
  require_rank(x, 3, 3);
  const Dim length = c.has(3) ? c.size(3) : c.has(2) ? c[2].shape().count() : x.shape()[1];
  const Attributes steps{{"dimension", int64_t{1}}, {"size", c.fixed(length)}, {"step", c.integer(1)}};
  Value frames = convert(matrix_transpose(call("unfold_axis", {x}, steps)), DType::f64);
  if (c.has(2)) frames = frames * reshaped(c[2], {length, 1});
  return convert(
      transformed(frames, length, c.flag("onesided", true) ? floor_div(length, 2) + 1 : length, false),
      x.dtype());
}

}  // namespace

Rules signal_rules() {
  return {
      {"HannWindow HammingWindow BlackmanWindow", window}, {"DFT", fourier}, {"STFT", short_time_fourier}};
}

}  // namespace prim::onnx
