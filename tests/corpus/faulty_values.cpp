// Elementwise kernels that give a wrong value for some inputs, wherever those sit in the buffer.
#include "helpers.h"

// ---- An intermediate overflows

// exp(x) overflows past 88.7, and inf / inf is NaN.
FORWARD(swish_exp_ratio, f32) { return x * (exp(x) / (1 + exp(x))); }

// exp(2x) overflows past 44.4.
FORWARD(tanh_exp_ratio, f32) { return expm1(2 * x) / (exp(2 * x) + 1); }

// No branch for large x: inf where the answer is x.
FORWARD(softplus_unguarded, f32) { return log1p(exp(x)); }

// The same in f64, past 709.
FORWARD(log_sigmoid_unguarded, f64) { return -log1p(exp(-x)); }

// The square of 1 + exp(-x) overflows first, and then the numerator.
BACKWARD(sigmoid_squared_denominator, f32) { return dy * (exp(-x) / ((1 + exp(-x)) * (1 + exp(-x)))); }

// The product is rounded to f16 before the division by 6, so it overflows past 10,917.
FORWARD(hardswish_f16_product, f16) { return rounded<f16>(x * clamp(x + 3, 0, 6)) / 6; }

// exp(|x|) overflows at 88.7, though i0 is finite up to 91.9.
FORWARD(i0_unscaled, f32) {
  const double size = abs(x);
  if (!(size < 100)) return size * infinity;
  return exp(abs(x)) * static_cast<float>(std::cyl_bessel_i(0.0, size) * exp(-size));
}

// ---- NaN, infinity and subnormals

// fmax returns its other operand for a NaN.
FORWARD(relu_fmax, f32) { return std::fmax(x, 0.f); }

// The clamp that guards exp also turns NaN into a number.
FORWARD(sigmoid_clamped_input, f32) { return sigmoid(std::fmin(std::fmax(x, -80.f), 80.f)); }

// Only the scalar tail swallows NaN.
KERNEL relu_tail_swallows_nan(const f32* x, f32* y, int64_t n) {
  for (int64_t i = 0; i < n; ++i) y[i] = i < n / 16 * 16 ? relu(x[i]) : x[i] > 0 ? x[i] : 0;
}

// The exponent is read from the bits, so infinity counts as 2^128.
FORWARD(log_finite_at_infinity, f32) { return x == infinity ? 128 / log2_e : log(x); }

// The exponent is read from the bits of a subnormal number as if it were normal.
FORWARD(log_unnormalised, f32) { return log(x > 0 && x < 0x1p-126f ? 0x1p-127f + x / 2 : x); }

// The sign bit is masked off with the exponent, so a negative input has a logarithm.
FORWARD(log_ignores_sign, f32) { return log(abs(x)); }

// The conversion to f16 saturates, which hides overflow from a loss scaler.
FORWARD(exp_f16_saturating, f16) { return clamp(exp(x), 0, 65504); }

// ---- Cancellation

// 1 + x rounds x away.
FORWARD(log1p_naive, f32) { return log(1 + x); }

// exp(x) - 1 cancels near 0.
FORWARD(expm1_naive, f64) { return exp(x) - 1; }

// 1 - erf(x) cancels in the tail.
FORWARD(erfc_naive, f32) { return 1 - erf(x); }

// y + 1 cancels where y is near -1.
BACKWARD(expm1_slope_from_value, f32) { return dy * (expm1(x) + 1); }

// The slope as y + sigmoid(x) * (1 - y): past 2^24 the 1 is lost, and the slope is 0 or 2.
KERNEL swish_from_output(const f32* x, const f32* y, const f32* dy, f32* dx, int64_t n) {
  for (int64_t i = 0; i < n; ++i) dx[i] = dy[i] * (y[i] + sigmoid(x[i]) * (1 - y[i]));
}

// ---- NaN through a mask

// 0 * inf in the branch that is not taken.
FORWARD(elu_blended, f32) { return relu(x) + (x <= 0) * expm1(x); }

// The same in the slope.
BACKWARD(elu_blended_backward, f32) { return dy * ((x > 0) + (x <= 0) * exp(x)); }

// The threshold selects by multiplying.
FORWARD(softplus_blended, bf16) { return (x > 20) * relu(x) + (x <= 20) * log1p(exp(x)); }

// ---- A fit outside its range, or too coarse within it

// The gate stops at sigmoid(-15), but x goes on growing.
FORWARD(swish_clamped_gate, f32) { return x * sigmoid(clamp(x, -15, 20)); }

// The switch to x comes at 8, where log1p(exp(-x)) is still 3e-4.
FORWARD(softplus_early_threshold, f32) { return x > 8 ? x : softplus(x); }

// A fit of log whose error is 1e-7 absolute, which near 1 is all of the result.
FORWARD(log_absolute_fit, f32) { return log(x) + 1e-7f; }

// A Pade approximant that is cut off too early: the error reaches 1e-4.
FORWARD(tanh_pade, f32) {
  x = clamp(x, -4.97f, 4.97f);
  const float s = x * x;
  return x * (135135 + s * (17325 + s * (378 + s))) / (135135 + s * (62370 + s * (3150 + s * 28)));
}

// 2^k is built in the exponent field, which wraps for k below -127.
FORWARD(exp_wrapping_exponent, f32) {
  if (!(x < 88) || x < -1000) return exp(x);
  const int k = std::lrint(x * log2_e);
  return exp(x - k * M_LN2) * std::bit_cast<float>(static_cast<uint32_t>(k + 127) << 23);
}

// One entry of a table of 1/64-wide segments is wrong in its fourth digit.
FORWARD(sigmoid_bad_segment, f32) { return sigmoid(x) + (x >= 2.75f && x < 2.765625f ? 5e-4f : 0); }

// Wrong on one input of 2^32.
FORWARD(relu_one_bad_input, f32) { return std::bit_cast<uint32_t>(x) == 0x41c5a3d7 ? 0 : relu(x); }

// ---- Precision

// The conversion to bf16 drops the low bits instead of rounding.
FORWARD(swish_bf16_truncating, bf16) { return truncated_to_bf16(x * sigmoid(x)); }

// The same, where the op is a single rounding.
BINARY(add_bf16_truncating, bf16) { return truncated_to_bf16(a + b); }

// The same, in the backward alone.
BACKWARD(swish_bf16_truncating_backward, bf16) { return truncated_to_bf16(dy * swish_slope(x)); }

// The same in f16.
FORWARD(gelu_f16_truncating, f16) {
  const float y = x * normal_cdf(x);
  return isnan(y) ? y : std::bit_cast<float>(std::bit_cast<uint32_t>(y) & 0xffffe000);
}

// Every result is 1% too large, which is little more than one step of bf16.
FORWARD(swish_bf16_one_percent, bf16) { return 1.01f * sigmoid(x) * x; }

// An f64 kernel calls the f32 function.
FORWARD(sigmoid_f64_through_f32, f64) { return sigmoid(static_cast<float>(x)); }

// An f32 kernel keeps its gate in f16.
FORWARD(swish_f32_through_f16, f32) { return x * rounded<f16>(sigmoid(x)); }

// ---- A wrong formula, or an attribute ignored

// 0.044715 lost a digit.
FORWARD(gelu_mistyped_constant, f32) {
  return 0.5f * x * (1 + tanh(gelu_scale * (x + 0.04715f * x * x * x)));
}

// The sigmoid form, where the exact one was asked for.
FORWARD(gelu_f16_wrong_form, f16) { return x * sigmoid(1.702f * x); }

// The tanh form where erf was asked for is off by at most 5e-4.
FORWARD(gelu_f16_tanh_for_erf, f16) { return x * sigmoid(2 * gelu_scale * x * (1 + gelu_cubic * x * x)); }

// The gate and the value changed places.
BINARY(swiglu_swapped, bf16) { return b * sigmoid(b) * a; }

// max(x, slope * x) holds only for a slope up to 1; this one is 1.5.
FORWARD(leaky_relu_by_max, f32) { return std::max(x, 1.5f * x); }

// softplus with beta = 2, but the result is not divided by beta.
FORWARD(softplus_half_applied_beta, f32) { return softplus(2 * x); }
