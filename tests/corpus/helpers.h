// What the corpus shares: storage types, and the loops round a kernel's one interesting line.
// Nothing here comes from primcheck, so that a fault in the checker's own arithmetic cannot hide.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <vector>

using std::abs, std::erf, std::erfc, std::exp, std::exp2, std::expm1, std::fma, std::isnan, std::log,
    std::log1p, std::log2, std::sqrt, std::tanh;

using f32 = float;
using f64 = double;
using f16 = _Float16;

struct bf16 {
  uint16_t bits;

  bf16() = default;
  bf16(float value) {  // NOLINT(google-explicit-constructor): it stands in for a built-in float type
    const auto wide = std::bit_cast<uint32_t>(value);
    bits = isnan(value) ? 0x7fc0 : (wide + 0x7fff + (wide >> 16 & 1)) >> 16;
  }
  // NOLINTNEXTLINE(google-explicit-constructor)
  operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }
};

template <class T>
using Compute = std::conditional_t<std::is_same_v<T, f64>, double, float>;

// Vectors of four floats, at any address and on a 16-byte boundary.
using Vector = float __attribute__((vector_size(16), aligned(4), may_alias));
using AlignedVector = float __attribute__((vector_size(16), may_alias));

constexpr float infinity = INFINITY;
constexpr float log2_e = 1.44269504f;
constexpr float sqrt_half = 0.707106781f;
constexpr float gelu_scale = 0.797884561f;
constexpr float gelu_cubic = 0.044715f;
constexpr float layer_eps = 1e-5f;
constexpr float rms_eps = 1e-6f;

// The value that storing as T would keep.
template <class T>
float rounded(float value) {
  return static_cast<float>(static_cast<T>(value));
}

inline float truncated_to_bf16(float value) {
  return isnan(value) ? value : std::bit_cast<float>(std::bit_cast<uint32_t>(value) & 0xffff0000);
}

inline float relu(float x) { return x < 0 ? 0 : x; }
inline float clamp(float x, float low, float high) { return x < low ? low : x > high ? high : x; }
inline float normal_cdf(float x) { return 0.5f * (1 + erf(x * sqrt_half)); }
inline float normal_pdf(float x) { return 0.398942280f * exp(-0.5f * x * x); }
inline float softplus(float x) { return relu(x) + log1p(exp(-abs(x))); }

template <class C>
C sigmoid(C x) {
  return 1 / (1 + exp(-x));
}

inline float swish_slope(float x) { return sigmoid(x) * (1 + x * (1 - sigmoid(x))); }

// Sums term(0) ... term(n - 1) from left to right, rounding each partial sum to Accumulator.
template <class Accumulator = float, class Term>
Compute<Accumulator> sum(int64_t n, Term term) {
  Accumulator total = 0;
  for (int64_t i = 0; i < n; ++i) total = Compute<Accumulator>(total) + term(i);
  return total;
}

template <class T>
Compute<T> row_max(const T* x, int64_t n, Compute<T> start = -infinity) {
  for (int64_t i = 0; i < n; ++i) start = std::max<Compute<T>>(start, x[i]);
  return start;
}

// Writes exp(x - shift) / total.
template <class T>
void write_softmax(const T* x, T* y, int64_t cols, Compute<T> shift, Compute<T> total) {
  for (int64_t i = 0; i < cols; ++i) y[i] = exp(x[i] - shift) / total;
}

template <class Accumulator = float, class T>
Compute<T> sum_exp(const T* x, int64_t cols, Compute<T> shift) {
  return sum<Accumulator>(cols, [&](int64_t i) { return exp(x[i] - shift); });
}

template <class Accumulator = float, class T>
Compute<T> mean_square(const T* x, int64_t cols, Compute<T> centre = 0) {
  return sum<Accumulator>(cols, [&](int64_t i) { return (x[i] - centre) * (x[i] - centre); }) / cols;
}

template <class T>
Compute<T> mean_of(const T* x, int64_t cols) {
  return sum<Compute<T>>(cols, [&](int64_t i) { return Compute<T>(x[i]); }) / cols;
}

template <class T>
void write_rms_norm(const T* x, const T* w, T* y, int64_t cols, Compute<T> scale) {
  for (int64_t i = 0; i < cols; ++i) y[i] = x[i] * scale * w[i];
}

template <class T>
void write_layer_norm(const T* x, const T* w, const T* b, T* y, int64_t cols, Compute<T> mean,
                      Compute<T> variance, Compute<T> eps = layer_eps) {
  const Compute<T> scale = 1 / sqrt(variance + eps);
  for (int64_t i = 0; i < cols; ++i) y[i] = (x[i] - mean) * scale * w[i] + b[i];
}

// One row of layer_norm's backward. `accumulate(column, dw, db)` takes the row's share of the parameters'
// gradients.
template <class T, class Accumulate>
void layer_norm_row_gradient(const T* x, const T* w, const T* dy, T* dx, int64_t cols,
                             Accumulate accumulate) {
  const float mean = mean_of(x, cols), scale = 1 / sqrt(mean_square(x, cols, mean) + layer_eps);
  const auto normal = [&](int64_t i) { return (x[i] - mean) * scale; };
  const auto weighted = [&](int64_t i) { return float(dy[i]) * w[i]; };
  const float shift = sum(cols, weighted) / cols;
  const float tilt = sum(cols, [&](int64_t i) { return weighted(i) * normal(i); }) / cols;
  for (int64_t i = 0; i < cols; ++i) {
    dx[i] = (weighted(i) - shift - normal(i) * tilt) * scale;
    accumulate(i, dy[i] * normal(i), float(dy[i]));
  }
}

// The whole backward, with the parameters' gradients summed over the rows in Accumulator.
template <class Accumulator, class T>
void layer_norm_gradient(const T* x, const T* w, const T* dy, T* dx, T* dw, T* db, int64_t rows,
                         int64_t cols) {
  std::vector<Accumulator> weight(cols, 0.f), bias(cols, 0.f);
  for (int64_t at = 0; at < rows * cols; at += cols) {
    layer_norm_row_gradient(x + at, w, dy + at, dx + at, cols, [&](int64_t i, float to_w, float to_b) {
      weight[i] = weight[i] + to_w;
      bias[i] = bias[i] + to_b;
    });
  }
  std::copy(weight.begin(), weight.end(), dw);
  std::copy(bias.begin(), bias.end(), db);
}

// Each macro below exports NAME in the plain convention. The body that follows it handles one element, or
// one row.
#define KERNEL extern "C" void

#define ELEMENTWISE(NAME, T, PARAMETERS, ARGUMENTS, ...)               \
  static Compute<T> NAME##_element PARAMETERS;                         \
  KERNEL NAME(__VA_ARGS__, T* out, int64_t n) {                        \
    for (int64_t i = 0; i < n; ++i) out[i] = NAME##_element ARGUMENTS; \
  }                                                                    \
  static Compute<T> NAME##_element PARAMETERS

#define FORWARD(NAME, T) ELEMENTWISE(NAME, T, (Compute<T> x), (x[i]), const T* x)
#define BINARY(NAME, T) \
  ELEMENTWISE(NAME, T, (Compute<T> a, Compute<T> b), (a[i], b[i]), const T* a, const T* b)
#define BACKWARD(NAME, T) \
  ELEMENTWISE(NAME, T, (Compute<T> x, Compute<T> dy), (x[i], dy[i]), const T* x, const T* dy)
#define BACKWARD_FROM_OUTPUT(NAME, T) \
  ELEMENTWISE(NAME, T, (Compute<T> y, Compute<T> dy), (y[i], dy[i]), const T*, const T* y, const T* dy)
#define BACKWARD2(NAME, T)                                                                               \
  ELEMENTWISE(NAME, T, (Compute<T> x, Compute<T> dy, Compute<T> ddx), (x[i], dy[i], ddx[i]), const T* x, \
              const T* dy, const T* ddx)
#define BACKWARD3(NAME, T)                                                             \
  ELEMENTWISE(NAME, T, (Compute<T> x, Compute<T> dy, Compute<T> ddx, Compute<T> dddx), \
              (x[i], dy[i], ddx[i], dddx[i]), const T* x, const T* dy, const T* ddx, const T* dddx)

#define ROWWISE(NAME, T, ARGUMENTS, ...)                                     \
  static void NAME##_row(__VA_ARGS__, int64_t cols);                         \
  KERNEL NAME(__VA_ARGS__, int64_t rows, int64_t cols) {                     \
    for (int64_t at = 0; at < rows * cols; at += cols) NAME##_row ARGUMENTS; \
  }                                                                          \
  static void NAME##_row(__VA_ARGS__, int64_t cols)

#define SOFTMAX(NAME, T) ROWWISE(NAME, T, (x + at, y + at, cols), const T* x, T* y)
#define SOFTMAX_BACKWARD(NAME, T) \
  ROWWISE(NAME, T, (x + at, y + at, dy + at, dx + at, cols), const T* x, const T* y, const T* dy, T* dx)
#define RMS_NORM(NAME, T) ROWWISE(NAME, T, (x + at, w, y + at, cols), const T* x, const T* w, T* y)
#define LAYER_NORM(NAME, T) \
  ROWWISE(NAME, T, (x + at, w, b, y + at, cols), const T* x, const T* w, const T* b, T* y)

// These two export a whole backward, since the parameters' gradients span the rows.
#define RMS_NORM_BACKWARD(NAME, T) \
  KERNEL NAME(const T* x, const T* w, const T* dy, T* dx, T* dw, int64_t rows, int64_t cols)
#define LAYER_NORM_BACKWARD(NAME, T) \
  KERNEL NAME(const T* x, const T* w, const T*, const T* dy, T* dx, T* dw, T* db, int64_t rows, int64_t cols)
