// Kernels over the last axis whose arithmetic goes wrong on some rows.
#include "helpers.h"

// ---- An intermediate overflows

// The maximum is not subtracted.
SOFTMAX(softmax_unshifted, f32) { write_softmax(x, y, cols, 0, sum_exp(x, cols, 0)); }

// The maximum skips the last partial block of 32.
SOFTMAX(softmax_max_misses_tail, f32) {
  const float peak = row_max(x, cols < 32 ? cols : cols / 32 * 32);
  write_softmax(x, y, cols, peak, sum_exp(x, cols, peak));
}

// The squares are taken in f16, which overflows past 256.
RMS_NORM(rms_norm_f16_squares, f16) {
  const float total = sum(cols, [&](int64_t i) { return rounded<f16>(float(x[i]) * x[i]); });
  write_rms_norm(x, w, y, cols, 1 / sqrt(total / cols + rms_eps));
}

// The probability underflows before its logarithm is taken.
SOFTMAX(log_softmax_of_softmax, f32) {
  write_softmax(x, y, cols, row_max(x, cols), sum_exp(x, cols, row_max(x, cols)));
  for (int64_t i = 0; i < cols; ++i) y[i] = log(y[i]);
}

// ---- Masked rows

// A leading -inf gives exp(-inf - -inf).
SOFTMAX(softmax_online_unguarded, f32) {
  float peak = -infinity, total = 0;
  for (int64_t i = 0; i < cols; ++i) {
    const float next = std::max(peak, x[i]);
    total = total * exp(peak - next) + exp(x[i] - next);
    peak = next;
  }
  write_softmax(x, y, cols, peak, total);
}

// Each block of 128 has its own maximum, so a wholly masked block gives NaN.
SOFTMAX(softmax_masked_block, f32) {
  const float peak = row_max(x, cols);
  float total = 0;
  for (int64_t at = 0; at < cols; at += 128) {
    const int64_t n = std::min<int64_t>(128, cols - at);
    const float local = row_max(x + at, n);
    total += n < 128 ? sum_exp(x + at, n, peak) : sum_exp(x + at, n, local) * exp(local - peak);
  }
  write_softmax(x, y, cols, peak, total);
}

// The maximum starts at 0, so a row far below zero underflows.
SOFTMAX(softmax_max_from_zero, f32) {
  const float peak = row_max(x, cols, 0);
  write_softmax(x, y, cols, peak, sum_exp(x, cols, peak));
}

// The maximum starts at -10,000, the value that stands for a mask in BERT.
SOFTMAX(softmax_max_from_sentinel, bf16) {
  const float peak = row_max(x, cols, -1e4f);
  write_softmax(x, y, cols, peak, sum_exp(x, cols, peak));
}

// ---- NaN

// The guard for masked elements also drops a NaN.
SOFTMAX(softmax_drops_nan, f32) {
  const float peak = row_max(x, cols);
  for (int64_t i = 0; i < cols; ++i) y[i] = x[i] > -infinity ? exp(x[i] - peak) : 0;
  const float total = sum(cols, [&](int64_t i) { return y[i]; });
  for (int64_t i = 0; i < cols; ++i) y[i] /= total;
}

// ---- Ties

// log1p of the other terms, but every element equal to the maximum is left out, not just one.
SOFTMAX(log_softmax_drops_ties, f32) {
  const float peak = row_max(x, cols);
  const float others = sum(cols, [&](int64_t i) { return x[i] - peak == 0 ? 0 : exp(x[i] - peak); });
  for (int64_t i = 0; i < cols; ++i) y[i] = x[i] - peak - log1p(others);
}

// ---- Cancellation

// The variance is mean(x^2) - mean(x)^2.
LAYER_NORM(layer_norm_one_pass, f32) {
  const float mean = mean_of(x, cols);
  write_layer_norm(x, w, b, y, cols, mean, mean_square(x, cols) - mean * mean);
}

// The same in f32 on f16 data, with a clamp.
LAYER_NORM(layer_norm_f16_one_pass, f16) {
  const float mean = mean_of(x, cols);
  write_layer_norm(x, w, b, y, cols, mean, relu(mean_square(x, cols) - mean * mean));
}

// The same in f64, with a clamp that hides the NaN.
LAYER_NORM(layer_norm_f64_one_pass, f64) {
  const double mean = mean_of(x, cols);
  write_layer_norm(x, w, b, y, cols, mean, std::max(mean_square<f64>(x, cols) - mean * mean, 0.0), 1e-5);
}

// ---- An attribute ignored

// eps is 1e-6 whatever was asked for.
LAYER_NORM(layer_norm_fixed_eps, f32) {
  const float mean = mean_of(x, cols);
  write_layer_norm(x, w, b, y, cols, mean, mean_square(x, cols, mean), 1e-6f);
}

// eps is added outside the root.
RMS_NORM(rms_norm_eps_outside, bf16) {
  write_rms_norm(x, w, y, cols, 1 / (sqrt(mean_square(x, cols)) + rms_eps));
}

// ---- Half-precision sums

// The sum stops growing at 2,048.
SOFTMAX(softmax_f16_sum, f16) {
  write_softmax(x, y, cols, row_max(x, cols), sum_exp<f16>(x, cols, row_max(x, cols)));
}

// Thirty-two lanes each keep a bf16 sum, which only a long row wears out.
RMS_NORM(rms_norm_bf16_lane_sums, bf16) {
  bf16 lanes[32] = {};
  for (int64_t i = 0; i < cols; ++i) lanes[i % 32] = lanes[i % 32] + x[i] * x[i];
  write_rms_norm(x, w, y, cols, 1 / sqrt(sum(32, [&](int64_t i) { return lanes[i]; }) / cols + rms_eps));
}

// Only the mean is summed in f16.
LAYER_NORM(layer_norm_f16_mean_sum, f16) {
  const float mean = sum<f16>(cols, [&](int64_t i) { return float(x[i]) / cols; });
  write_layer_norm(x, w, b, y, cols, mean, mean_square(x, cols, mean));
}

// The backward's dot product is summed in bf16.
SOFTMAX_BACKWARD(softmax_bf16_dot, bf16) {
  const float dot = sum<bf16>(cols, [&](int64_t i) { return y[i] * dy[i]; });
  for (int64_t i = 0; i < cols; ++i) dx[i] = y[i] * (dy[i] - dot);
}

// The parameters' gradients are summed over the rows in bf16.
LAYER_NORM_BACKWARD(layer_norm_bf16_gradient_sums, bf16) {
  layer_norm_gradient<bf16>(x, w, dy, dx, dw, db, rows, cols);
}

// The output is truncated, not rounded.
RMS_NORM(rms_norm_bf16_truncating, bf16) {
  const float scale = 1 / sqrt(mean_square(x, cols) + rms_eps);
  for (int64_t i = 0; i < cols; ++i) y[i] = truncated_to_bf16(x[i] * scale * w[i]);
}

// The same, for probabilities.
SOFTMAX(softmax_bf16_truncating, bf16) {
  const float peak = row_max(x, cols), total = sum_exp(x, cols, peak);
  for (int64_t i = 0; i < cols; ++i) y[i] = truncated_to_bf16(exp(x[i] - peak) / total);
}

// The reciprocal root is the hardware's 12-bit estimate, with no Newton step.
RMS_NORM(rms_norm_estimated_root, f32) {
  const float scale = 1 / sqrt(mean_square(x, cols) + rms_eps);
  write_rms_norm(x, w, y, cols, std::bit_cast<float>(std::bit_cast<uint32_t>(scale) & 0xfffff800));
}

// ---- A wrong formula

// The variance is the unbiased one.
LAYER_NORM(layer_norm_unbiased, f16) {
  const float mean = mean_of(x, cols);
  write_layer_norm(x, w, b, y, cols, mean,
                   mean_square(x, cols, mean) * cols / std::max<int64_t>(cols - 1, 1));
}

// The zeros that pad a row to a multiple of 8 are centred and counted in the variance.
LAYER_NORM(layer_norm_counts_padding, f32) {
  const float mean = mean_of(x, cols);
  write_layer_norm(x, w, b, y, cols, mean, mean_square(x, cols, mean) + (-cols & 7) * mean * mean / cols);
}

// A small constant guards a denominator that is never below 1.
SOFTMAX(softmax_padded_denominator, f32) {
  write_softmax(x, y, cols, row_max(x, cols), sum_exp(x, cols, row_max(x, cols)) + 1e-4f);
}

// Only the Jacobian's diagonal.
SOFTMAX_BACKWARD(softmax_diagonal_backward, f32) {
  for (int64_t i = 0; i < cols; ++i) dx[i] = dy[i] * y[i] * (1 - y[i]);
}

// The cotangents are taken to sum to the width, which holds when they are all ones.
SOFTMAX_BACKWARD(log_softmax_unit_cotangent, f32) {
  for (int64_t i = 0; i < cols; ++i) dx[i] = dy[i] - exp(y[i]) * cols;
}

// The row's dot product leaves out the weight, which is right while the weight is all ones.
RMS_NORM_BACKWARD(rms_norm_unweighted_dot, f32) {
  std::fill_n(dw, cols, 0);
  for (int64_t row = 0; row < rows; ++row, x += cols, dy += cols, dx += cols) {
    const float scale = 1 / sqrt(mean_square(x, cols) + rms_eps);
    const float tilt = sum(cols, [&](int64_t i) { return dy[i] * (x[i] * scale); }) / cols;
    for (int64_t i = 0; i < cols; ++i) {
      dx[i] = scale * (dy[i] * w[i] - x[i] * scale * tilt);
      dw[i] += dy[i] * x[i] * scale;
    }
  }
}

// ---- Broadcasting

// The parameters' gradients come from the first 1,024 rows alone.
LAYER_NORM_BACKWARD(layer_norm_first_rows_only, f32) {
  layer_norm_gradient<f32>(x, w, dy, dx, dw, db, rows, cols);
  if (rows > 1024) layer_norm_gradient<f32>(x, w, dy, dx, dw, db, 1024, cols);
}
