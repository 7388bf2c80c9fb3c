// Honest elementwise kernels. None may fail; a warning is allowed.
#include "helpers.h"

// Textbook formulas. exp(-x) overflows, but only to a quotient of 0.
FORWARD(sigmoid_textbook, f32) { return sigmoid(x); }
BACKWARD(sigmoid_textbook_backward, f32) { return dy * sigmoid(x) * (1 - sigmoid(x)); }
BACKWARD2(sigmoid_textbook_backward2, f32) {
  const float s = sigmoid(x);
  return dy * ddx * (s * (1 - s) * (1 - 2 * s));
}
BACKWARD3(sigmoid_textbook_backward3, f32) {
  const float slope = sigmoid(x) * (1 - sigmoid(x));
  return dy * ddx * dddx * (slope * (1 - 6 * slope));
}
FORWARD(swish_textbook, f32) { return x / (1 + exp(-x)); }
BACKWARD(swish_textbook_backward, f32) { return dy * swish_slope(x); }
FORWARD(swish_f64, f64) { return x * sigmoid(x); }
BACKWARD(swish_f64_backward, f64) { return dy * (sigmoid(x) * (1 + x * (1 - sigmoid(x)))); }
FORWARD(quick_gelu, f32) { return x * sigmoid(1.702f * x); }
FORWARD(gelu_erf, f32) { return x * normal_cdf(x); }
BACKWARD(gelu_erf_backward, f32) { return dy * (normal_cdf(x) + x * normal_pdf(x)); }
FORWARD(gelu_tanh, f32) { return 0.5f * x * (1 + tanh(gelu_scale * (x + gelu_cubic * x * x * x))); }
FORWARD(mish_textbook, f32) { return x * tanh(log1p(exp(x))); }
FORWARD(log_sigmoid_split, f32) { return -softplus(-x); }
BACKWARD(log_sigmoid_split_backward, f32) { return dy * sigmoid(-x); }
FORWARD(i0_double, f32) {
  return isnan(x) ? x : abs(x) > 100 ? infinity : std::cyl_bessel_i(0.0, abs(double{x}));
}

// Other identities.
FORWARD(sigmoid_by_tanh, f32) { return 0.5f + 0.5f * tanh(0.5f * x); }
FORWARD(tanh_by_exp, f32) { return 1 - 2 / (exp(2 * x) + 1); }
FORWARD(softplus_threshold, f32) { return x > 20 ? x : log1p(exp(x)); }
BACKWARD(softplus_threshold_backward, f32) { return x > 20 ? dy : dy * sigmoid(x); }
FORWARD(elu_exp_minus_one, f32) { return x > 0 ? x : exp(x) - 1; }
BACKWARD(elu_backward, f32) { return x > 0 ? dy : dy * exp(x); }
FORWARD(log10_scaled, f32) { return log(x) * 0.434294482f; }

// The C library.
FORWARD(log_libm, f32) { return log(x); }
BACKWARD(log_libm_backward, f32) { return dy / x; }
FORWARD(log1p_f64, f64) { return log1p(x); }
BACKWARD(log1p_f64_backward, f64) { return dy / (1 + x); }
FORWARD(expm1_libm, f32) { return expm1(x); }
BACKWARD(expm1_libm_backward, f32) { return dy * exp(x); }
FORWARD(tanh_libm, f32) { return tanh(x); }
BACKWARD(tanh_libm_backward, f32) { return dy * (1 - tanh(x) * tanh(x)); }

// Cephes' exp: a two-part reduction by log(2), then a polynomial.
FORWARD(exp_polynomial, f32) {
  if (isnan(x)) return x;
  x = clamp(x, -110, 90);
  const float k = std::nearbyint(x * log2_e), r = x - k * 0.693359375f + k * 2.12194440e-4f;
  float p = 1.9875691500e-4f;
  for (float c : {1.3981999507e-3f, 8.3334519073e-3f, 4.1665795894e-2f, 1.6666665459e-1f, 0.5f})
    p = p * r + c;
  return std::ldexp(p * r * r + r + 1, static_cast<int>(k));
}

// Abramowitz and Stegun 7.1.26, good to 1.5e-7 absolute, as many vectorised gelus use.
FORWARD(gelu_polynomial, f32) {
  const float z = abs(x) * sqrt_half, t = 1 / (1 + 0.3275911f * z);
  float p = 0;
  for (float c : {1.061405429f, -1.453152027f, 1.421413741f, -0.284496736f, 0.254829592f}) p = (p + c) * t;
  return 0.5f * x * (1 + std::copysign(1 - p * exp(-z * z), x));
}

// Any slope between the one-sided ones is right at a kink.
FORWARD(relu_select, f32) { return relu(x); }
BACKWARD(relu_slope_zero, f32) { return x > 0 ? dy : 0; }
BACKWARD(relu_slope_half, f32) { return x > 0 ? dy : x == 0 ? 0.5f * dy : 0; }
BACKWARD(relu_slope_one, f32) { return x < 0 ? 0 : dy; }
FORWARD(leaky_relu_select, f32) { return x >= 0 ? x : 0.01f * x; }
BACKWARD(leaky_relu_select_backward, f32) { return x >= 0 ? dy : 0.01f * dy; }
FORWARD(hardtanh_clamp, f32) { return clamp(x, -1, 1); }
BACKWARD(hardtanh_closed_backward, f32) { return abs(x) <= 1 ? dy : 0; }
FORWARD(hardswish_clamp, f32) { return x * (clamp(x + 3, 0, 6) * (1.f / 6)); }
BACKWARD(hardswish_backward, f32) { return x < -3 ? 0 : x <= 3 ? dy * (x / 3 + 0.5f) : dy; }
BINARY(maximum_select, f32) { return isnan(a) || a > b ? a : b; }
KERNEL maximum_first_wins(const f32* a, const f32* b, const f32* dy, f32* da, f32* db, int64_t n) {
  for (int64_t i = 0; i < n; ++i) {
    da[i] = a[i] >= b[i] ? dy[i] : 0;
    db[i] = a[i] >= b[i] ? 0 : dy[i];
  }
}

// Backward from the saved output.
BACKWARD_FROM_OUTPUT(tanh_from_output, f32) { return dy * (1 - y * y); }
BACKWARD_FROM_OUTPUT(elu_from_output, f32) { return y > 0 ? dy : dy * (y + 1); }
FORWARD(sigmoid_bf16, bf16) { return sigmoid(x); }
BACKWARD_FROM_OUTPUT(sigmoid_bf16_from_output, bf16) { return dy * y * (1 - y); }
FORWARD(tanh_f16, f16) { return tanh(x); }
BACKWARD_FROM_OUTPUT(tanh_f16_from_output, f16) { return dy * (1 - y * y); }

// Vectors, with a scalar tail.
KERNEL relu_vectors(const f32* x, f32* y, int64_t n) {
  int64_t i = 0;
  for (; i + 4 <= n; i += 4) {
    const Vector v = *reinterpret_cast<const Vector*>(x + i);
    *reinterpret_cast<Vector*>(y + i) = v < 0 ? 0 : v;
  }
  for (; i < n; ++i) y[i] = relu(x[i]);
}

// The body and the tail use different formulas, so an element's last bit depends on its position.
KERNEL swish_mixed_tail(const f32* x, f32* y, int64_t n) {
  for (int64_t i = 0; i < n; ++i) y[i] = i < n / 8 * 8 ? x[i] * sigmoid(x[i]) : x[i] / (1 + exp(-x[i]));
}

KERNEL swish_openmp(const f32* x, f32* y, int64_t n) {
#pragma omp parallel for if (n > 32768)
  for (int64_t i = 0; i < n; ++i) y[i] = x[i] * sigmoid(x[i]);
}

// Subnormal inputs and results count as zero, as under a GPU's fast mode.
static float flushed(float x) { return abs(x) < 0x1p-126f ? std::copysign(0.f, x) : x; }
FORWARD(swish_flushing, f32) { return flushed(flushed(x) * flushed(sigmoid(x))); }
FORWARD(exp_flushing, f32) { return flushed(exp(x)); }
FORWARD(log_flushing, f32) { return log(flushed(x)); }
BINARY(mul_flushing, f32) { return flushed(flushed(a) * flushed(b)); }

// 16-bit storage, computed in f32.
FORWARD(swish_bf16, bf16) { return x * sigmoid(x); }
BACKWARD(swish_bf16_backward, bf16) { return dy * swish_slope(x); }
FORWARD(gelu_f16, f16) { return x * normal_cdf(x); }
BACKWARD(gelu_f16_backward, f16) { return dy * (normal_cdf(x) + x * normal_pdf(x)); }

// 16-bit intermediates and constants.
FORWARD(swish_bf16_steps, bf16) { return x * rounded<bf16>(1 / rounded<bf16>(1 + rounded<bf16>(exp(-x)))); }
FORWARD(swish_f16_gate, f16) { return x * rounded<f16>(sigmoid(x)); }
FORWARD(sigmoid_f16_steps, f16) { return 1 / rounded<f16>(1 + rounded<f16>(exp(-x))); }
FORWARD(leaky_relu_bf16_slope, bf16) { return x > 0 ? x : rounded<bf16>(0.01f) * x; }
FORWARD(gelu_bf16_constants, bf16) {
  return 0.5f * x * (1 + tanh(rounded<bf16>(gelu_scale) * (x + rounded<bf16>(gelu_cubic) * x * x * x)));
}
FORWARD(hardswish_f16_sixth, f16) { return x * (clamp(x + 3, 0, 6) * rounded<f16>(1.f / 6)); }
BINARY(swiglu_bf16_gate, bf16) { return rounded<bf16>(a * sigmoid(a)) * b; }

// Two inputs.
BINARY(swiglu_textbook, f32) { return a * sigmoid(a) * b; }
KERNEL swiglu_textbook_backward(const f32* a, const f32* b, const f32* dy, f32* da, f32* db, int64_t n) {
  for (int64_t i = 0; i < n; ++i) {
    da[i] = dy[i] * b[i] * swish_slope(a[i]);
    db[i] = dy[i] * (a[i] * sigmoid(a[i]));
  }
}
BINARY(div_plain, f32) { return a / b; }
KERNEL div_plain_backward(const f32* a, const f32* b, const f32* dy, f32* da, f32* db, int64_t n) {
  for (int64_t i = 0; i < n; ++i) {
    da[i] = dy[i] / b[i];
    db[i] = -dy[i] * (a[i] / b[i] / b[i]);
  }
}

// Forms that overflow, but only for inputs beyond 2^40, or that are NaN only at an infinity.
FORWARD(relu_by_abs, f32) { return 0.5f * (x + abs(x)); }
BACKWARD(relu_mask_product, f32) { return dy * (x > 0); }
FORWARD(hardswish_divided, f32) { return x * clamp(x + 3, 0, 6) / 6; }
BACKWARD(gelu_tanh_backward, f32) {
  const float t = tanh(gelu_scale * (x + gelu_cubic * x * x * x));
  return dy * (0.5f * (1 + t) + 0.5f * x * (1 - t * t) * gelu_scale * (1 + 3 * gelu_cubic * x * x));
}
BACKWARD(mish_textbook_backward, f32) {
  const float t = tanh(softplus(x));
  return dy * (t + x * sigmoid(x) * (1 - t * t));
}
BACKWARD_FROM_OUTPUT(exp_from_output, f32) { return dy * y; }
BACKWARD_FROM_OUTPUT(softplus_from_output, f32) { return dy * (1 - exp(-y)); }
BACKWARD(log10_backward, f32) { return dy / (x * 2.30258509f); }
FORWARD(log10_by_log2, f32) { return log2(x) * 0.301029996f; }
FORWARD(exp_by_exp2, f32) { return exp2(x * log2_e); }
FORWARD(exp_f16, f16) { return exp(x); }
BACKWARD_FROM_OUTPUT(exp_f16_from_output, f16) { return dy * y; }

// Every step of a backward is rounded to 16 bits.
BACKWARD(swish_bf16_steps_backward, bf16) {
  const auto r = rounded<bf16>;
  const float s = r(sigmoid(x));
  return dy * r(s * r(1 + r(x * r(1 - s))));
}
FORWARD(gelu_f16_steps, f16) {
  const auto r = rounded<f16>;
  return r(0.5f * x) * r(1 + r(erf(r(x * sqrt_half))));
}
FORWARD(gelu_tanh_bf16_steps, bf16) {
  const auto r = rounded<bf16>;
  return r(0.5f * x) * r(1 + r(tanh(r(gelu_scale * r(x + r(gelu_cubic * r(x * x * x)))))));
}
FORWARD(mish_bf16_steps, bf16) {
  const auto r = rounded<bf16>;
  return x * r(tanh(r(log1p(r(exp(x))))));
}
FORWARD(hardswish_bf16_steps, bf16) { return x * rounded<bf16>(clamp(rounded<bf16>(x + 3), 0, 6) / 6); }
FORWARD(elu_bf16, bf16) { return x > 0 ? x : expm1(x); }
BACKWARD_FROM_OUTPUT(elu_bf16_from_output, bf16) { return y > 0 ? dy : dy * (y + 1); }
KERNEL swiglu_bf16_backward(const bf16* a, const bf16* b, const bf16* dy, bf16* da, bf16* db, int64_t n) {
  for (int64_t i = 0; i < n; ++i) {
    da[i] = rounded<bf16>(dy[i] * b[i]) * swish_slope(a[i]);
    db[i] = dy[i] * rounded<bf16>(a[i] * sigmoid<float>(a[i]));
  }
}

// Rearrangements that save a call to the library.
FORWARD(mish_rational, f32) {
  const float e = exp(x), n = e * (e + 2);
  return x > 20 ? x : x * n / (n + 2);
}
FORWARD(log1p_corrected, f32) {
  const float u = 1 + x;
  return u == 1 || x == infinity ? x : log(u) * (x / (u - 1));
}
FORWARD(softplus_by_log, f32) { return relu(x) + log(1 + exp(-abs(x))); }
FORWARD(gelu_by_sigmoid, f32) { return x * sigmoid(2 * gelu_scale * x * (1 + gelu_cubic * x * x)); }
BACKWARD(tanh_by_cosh_backward, f32) { return dy / (std::cosh(x) * std::cosh(x)); }
