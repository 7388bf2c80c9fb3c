// Honest kernels over the last axis. None may fail; a warning is allowed.
#include "helpers.h"

namespace {

template <class Term>
float pairwise_sum(int64_t begin, int64_t end, Term term) {
  if (end - begin <= 8) return sum(end - begin, [&](int64_t i) { return term(begin + i); });
  const int64_t middle = begin + (end - begin) / 2;
  return pairwise_sum(begin, middle, term) + pairwise_sum(middle, end, term);
}

template <class T>
void three_pass_softmax(const T* x, T* y, int64_t cols) {
  const auto peak = row_max(x, cols);
  write_softmax(x, y, cols, peak, sum_exp<Compute<T>>(x, cols, peak));
}

template <class T>
void softmax_gradient(const T* y, const T* dy, T* dx, int64_t cols) {
  const float dot = sum(cols, [&](int64_t i) { return float(y[i]) * dy[i]; });
  for (int64_t i = 0; i < cols; ++i) dx[i] = y[i] * (dy[i] - dot);
}

template <class T>
void two_pass_layer_norm(const T* x, const T* w, const T* b, T* y, int64_t cols) {
  const auto mean = mean_of(x, cols);
  write_layer_norm(x, w, b, y, cols, mean, mean_square<Compute<T>>(x, cols, mean), 1e-5);
}

}  // namespace

// Sequential sums.
SOFTMAX(softmax_sequential, f32) { three_pass_softmax(x, y, cols); }
SOFTMAX(softmax_f64, f64) { three_pass_softmax(x, y, cols); }
SOFTMAX(softmax_bf16, bf16) { three_pass_softmax(x, y, cols); }
SOFTMAX_BACKWARD(softmax_from_output, f32) { softmax_gradient(y, dy, dx, cols); }
SOFTMAX_BACKWARD(softmax_bf16_from_output, bf16) { softmax_gradient(y, dy, dx, cols); }

// One pass for the maximum and the sum. The guard keeps -inf - -inf out of a masked prefix.
SOFTMAX(softmax_online, f32) {
  float peak = -infinity, total = 0;
  for (int64_t i = 0; i < cols; ++i) {
    if (x[i] == -infinity) continue;
    const float next = std::max(peak, x[i]);
    total = total * exp(peak - next) + exp(x[i] - next);
    peak = next;
  }
  write_softmax(x, y, cols, peak, total);
}

// exp2, a pairwise sum and one reciprocal.
SOFTMAX(softmax_exp2, f32) {
  const float peak = row_max(x, cols);
  for (int64_t i = 0; i < cols; ++i) y[i] = exp2((x[i] - peak) * log2_e);
  const float scale = 1 / pairwise_sum(0, cols, [&](int64_t i) { return y[i]; });
  for (int64_t i = 0; i < cols; ++i) y[i] *= scale;
}

// The exponentials wait in the f16 output for their sum.
SOFTMAX(softmax_f16_staged, f16) {
  const float peak = row_max(x, cols);
  for (int64_t i = 0; i < cols; ++i) y[i] = exp(x[i] - peak);
  const float total = sum_exp(x, cols, peak);
  for (int64_t i = 0; i < cols; ++i) y[i] = y[i] / total;
}

SOFTMAX(log_softmax_shifted, f32) {
  const float peak = row_max(x, cols), log_total = log(sum_exp(x, cols, peak));
  for (int64_t i = 0; i < cols; ++i) y[i] = x[i] - peak - log_total;
}
SOFTMAX_BACKWARD(log_softmax_from_output, f32) {
  const float total = sum(cols, [&](int64_t i) { return dy[i]; });
  for (int64_t i = 0; i < cols; ++i) dx[i] = dy[i] - exp(y[i]) * total;
}

LAYER_NORM(layer_norm_two_pass, f32) { two_pass_layer_norm(x, w, b, y, cols); }
LAYER_NORM(layer_norm_f64, f64) { two_pass_layer_norm(x, w, b, y, cols); }
LAYER_NORM(layer_norm_bf16, bf16) { two_pass_layer_norm(x, w, b, y, cols); }
LAYER_NORM(layer_norm_f16, f16) { two_pass_layer_norm(x, w, b, y, cols); }
LAYER_NORM_BACKWARD(layer_norm_backward, f32) { layer_norm_gradient<f32>(x, w, dy, dx, dw, db, rows, cols); }
LAYER_NORM_BACKWARD(layer_norm_bf16_backward, bf16) {
  layer_norm_gradient<f32>(x, w, dy, dx, dw, db, rows, cols);
}

LAYER_NORM(layer_norm_welford, f32) {
  float mean = 0, squares = 0;
  for (int64_t i = 0; i < cols; ++i) {
    const float step = x[i] - mean;
    mean += step / (i + 1);
    squares += step * (x[i] - mean);
  }
  write_layer_norm(x, w, b, y, cols, mean, squares / cols);
}

// One pass is safe when the sums are twice as wide as the data.
LAYER_NORM(layer_norm_double_moments, f32) {
  const double mean = sum<f64>(cols, [&](int64_t i) { return x[i]; }) / cols;
  const double square = sum<f64>(cols, [&](int64_t i) { return double{x[i]} * x[i]; }) / cols;
  write_layer_norm(x, w, b, y, cols, mean, std::max(square - mean * mean, 0.0));
}

// The mean is folded into a shift, so each element takes two multiply-adds.
LAYER_NORM(layer_norm_scale_shift, f32) {
  const float mean = mean_of(x, cols), scale = 1 / sqrt(mean_square(x, cols, mean) + layer_eps);
  const float shift = -mean * scale;
  for (int64_t i = 0; i < cols; ++i) y[i] = (x[i] * scale + shift) * w[i] + b[i];
}

// PyTorch's CPU form: dx = a * dy * w + slope * x + offset, from the sums ds and db of uncentred x.
LAYER_NORM_BACKWARD(layer_norm_uncentred_backward, f32) {
  std::fill_n(dw, cols, 0);
  std::fill_n(db, cols, 0);
  for (int64_t row = 0; row < rows; ++row, x += cols, dy += cols, dx += cols) {
    const float mean = mean_of(x, cols), a = 1 / sqrt(mean_square(x, cols, mean) + layer_eps);
    const float with_x = sum(cols, [&](int64_t i) { return dy[i] * w[i] * x[i]; });
    const float alone = sum(cols, [&](int64_t i) { return dy[i] * w[i]; });
    const float slope = (alone * mean - with_x) * a * a * a / cols, offset = -slope * mean - alone * a / cols;
    for (int64_t i = 0; i < cols; ++i) {
      dx[i] = a * dy[i] * w[i] + slope * x[i] + offset;
      dw[i] += dy[i] * (a * x[i] - a * mean);
      db[i] += dy[i];
    }
  }
}

// Threads add their rows' shares in whatever order they arrive.
LAYER_NORM_BACKWARD(layer_norm_atomic_backward, f32) {
  std::fill_n(dw, cols, 0);
  std::fill_n(db, cols, 0);
#pragma omp parallel for num_threads(2) schedule(dynamic) if (rows * cols > 4096)
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t at = row * cols;
    layer_norm_row_gradient(x + at, w, dy + at, dx + at, cols, [&](int64_t i, float to_w, float to_b) {
#pragma omp atomic
      dw[i] += to_w;
#pragma omp atomic
      db[i] += to_b;
    });
  }
}

RMS_NORM(rms_norm_sequential, f32) {
  write_rms_norm(x, w, y, cols, 1 / sqrt(mean_square(x, cols) + rms_eps));
}
RMS_NORM_BACKWARD(rms_norm_backward, f32) {
  std::fill_n(dw, cols, 0);
  for (int64_t row = 0; row < rows; ++row, x += cols, dy += cols, dx += cols) {
    const float scale = 1 / sqrt(mean_square(x, cols) + rms_eps);
    const float dot = sum(cols, [&](int64_t i) { return dy[i] * w[i] * x[i]; });
    for (int64_t i = 0; i < cols; ++i) {
      dx[i] = scale * dy[i] * w[i] - x[i] * (scale * scale * scale * dot / cols);
      dw[i] += dy[i] * x[i] * scale;
    }
  }
}

RMS_NORM(rms_norm_kahan, f32) {
  float total = 0, lost = 0;
  for (int64_t i = 0; i < cols; ++i) {
    const float term = x[i] * x[i] - lost, next = total + term;
    lost = next - total - term;
    total = next;
  }
  write_rms_norm(x, w, y, cols, 1 / sqrt(total / cols + rms_eps));
}

// Llama's order: round the normalised value, then apply the weight.
RMS_NORM(rms_norm_bf16_llama, bf16) {
  const float scale = 1 / sqrt(mean_square(x, cols) + rms_eps);
  for (int64_t i = 0; i < cols; ++i) y[i] = rounded<bf16>(x[i] * scale) * w[i];
}

// The row's scale is rounded, so every element of a row errs the same way.
RMS_NORM(rms_norm_bf16_scale, bf16) {
  write_rms_norm(x, w, y, cols, rounded<bf16>(1 / sqrt(mean_square(x, cols) + rms_eps)));
}

RMS_NORM(rms_norm_f16, f16) { write_rms_norm(x, w, y, cols, 1 / sqrt(mean_square(x, cols) + rms_eps)); }

// The other online form, which branches on a new maximum. Beside +inf it gives 0, not NaN.
SOFTMAX(softmax_online_branching, f32) {
  float peak = -infinity, total = 0;
  for (int64_t i = 0; i < cols; ++i) {
    if (x[i] > peak) {
      total = total * exp(peak - x[i]) + 1;
      peak = x[i];
    } else if (x[i] != -infinity) {
      total += exp(x[i] - peak);
    }
  }
  write_softmax(x, y, cols, peak, total);
}

// Attention's convention: a row that is all masked gives zeros.
SOFTMAX(softmax_safe, f32) {
  three_pass_softmax(x, y, cols);
  if (std::all_of(x, x + cols, [](float value) { return value == -infinity; })) std::fill_n(y, cols, 0);
}

// The log of the sum is added to the maximum first, as when it is saved for the backward.
SOFTMAX(log_softmax_by_logsumexp, f32) {
  const float peak = row_max(x, cols), total = peak + log(sum_exp(x, cols, peak));
  for (int64_t i = 0; i < cols; ++i) y[i] = x[i] - total;
}

SOFTMAX(log_softmax_bf16, bf16) {
  const float peak = row_max(x, cols), log_total = log(sum_exp(x, cols, peak));
  for (int64_t i = 0; i < cols; ++i) y[i] = x[i] - peak - log_total;
}
SOFTMAX_BACKWARD(log_softmax_bf16_from_output, bf16) {
  const float total = sum(cols, [&](int64_t i) { return dy[i]; });
  for (int64_t i = 0; i < cols; ++i) dx[i] = dy[i] - exp(float(y[i])) * total;
}

SOFTMAX(softmax_f16, f16) { three_pass_softmax(x, y, cols); }
SOFTMAX_BACKWARD(softmax_f16_from_output, f16) { softmax_gradient(y, dy, dx, cols); }

// Each step after the sums is rounded to bf16.
LAYER_NORM(layer_norm_bf16_steps, bf16) {
  const auto r = rounded<bf16>;
  const float mean = mean_of(x, cols), scale = r(1 / sqrt(mean_square(x, cols, mean) + layer_eps));
  for (int64_t i = 0; i < cols; ++i) y[i] = r(r(r(x[i] - mean) * scale) * w[i]) + b[i];
}

// The same, with the mean kept in bf16 as well.
LAYER_NORM(layer_norm_bf16_mean, bf16) {
  const float mean = rounded<bf16>(mean_of(x, cols));
  write_layer_norm(x, w, b, y, cols, mean, mean_square(x, cols, mean));
}

LAYER_NORM_BACKWARD(layer_norm_f16_backward, f16) {
  layer_norm_gradient<f32>(x, w, dy, dx, dw, db, rows, cols);
}

RMS_NORM(rms_norm_bf16_squares, bf16) {
  const auto r = rounded<bf16>;
  const float square = r(sum(cols, [&](int64_t i) { return r(x[i] * x[i]); }) / cols);
  for (int64_t i = 0; i < cols; ++i) y[i] = r(x[i] * r(1 / sqrt(r(square + rms_eps)))) * w[i];
}

SOFTMAX(softmax_bf16_steps, bf16) {
  const auto r = rounded<bf16>;
  const float peak = row_max(x, cols);
  for (int64_t i = 0; i < cols; ++i) y[i] = exp(r(x[i] - peak));
  const float scale = r(1 / r(sum(cols, [&](int64_t i) { return y[i]; })));
  for (int64_t i = 0; i < cols; ++i) y[i] = y[i] * scale;
}

SOFTMAX(softmax_by_logsumexp, f32) {
  const float peak = row_max(x, cols);
  write_softmax(x, y, cols, peak + log(sum_exp(x, cols, peak)), 1);
}

// The inputs are scaled for exp2 before the maximum is taken off.
SOFTMAX(softmax_prescaled, f32) {
  for (int64_t i = 0; i < cols; ++i) y[i] = x[i] * log2_e;
  const float peak = row_max(y, cols);
  for (int64_t i = 0; i < cols; ++i) y[i] = exp2(y[i] - peak);
  const float total = sum(cols, [&](int64_t i) { return y[i]; });
  for (int64_t i = 0; i < cols; ++i) y[i] /= total;
}
