// Kernels whose arithmetic is right, but which touch the wrong memory, at the wrong time, or never return.
#include <atomic>
#include <cstdlib>
#include <thread>

#include "helpers.h"

static void relu_range(const f32* x, f32* y, int64_t begin, int64_t end) {
  for (int64_t i = begin; i < end; ++i) y[i] = relu(x[i]);
}

// ---- Tails, and unwritten or stray accesses

// No scalar tail: the last n % 8 elements are stale.
KERNEL relu_no_tail(const f32* x, f32* y, int64_t n) { relu_range(x, y, 0, n / 8 * 8); }

// Pairs of f16, and nothing for an odd last element.
KERNEL tanh_f16_pairs(const f16* x, f16* y, int64_t n) {
  for (int64_t i = 0; i < n / 2 * 2; ++i) y[i] = tanh(float(x[i]));
}

// The last vector is stored whole.
KERNEL relu_writes_past_end(const f32* x, f32* y, int64_t n) {
  for (int64_t i = 0; i < (n + 3) / 4 * 4; ++i) y[i] = i < n ? relu(x[i]) : 0;
}

// The last vector is loaded whole, though only its valid lanes are stored.
KERNEL relu_reads_past_end(const f32* x, f32* y, int64_t n) {
  for (int64_t i = 0; i < n; i += 4) {
    const Vector v = *reinterpret_cast<const volatile Vector*>(x + i);
    for (int lane = 0; lane < 4 && i + lane < n; ++lane) y[i + lane] = relu(v[lane]);
  }
}

// The tail redoes the last four elements, which start before the buffer when n is below 4.
KERNEL relu_overlapping_tail(const f32* x, f32* y, int64_t n) {
  relu_range(x, y, 0, n / 4 * 4);
  if (n % 4) relu_range(x, y, n - 4, n);
}

// Large inputs are split in three, and the remainder belongs to no one.
KERNEL relu_uneven_split(const f32* x, f32* y, int64_t n) {
  relu_range(x, y, 0, n < 100'000 ? n : n / 3 * 3);
}

// The grid stops at 4,096 blocks of 256, with no loop for the rest.
KERNEL relu_capped_grid(const f32* x, f32* y, int64_t n) {
  relu_range(x, y, 0, std::min<int64_t>(n, 4096 * 256));
}

// Masked elements are skipped, as if dx arrived zeroed.
KERNEL relu_skips_masked(const f32* x, const f32* dy, f32* dx, int64_t n) {
  for (int64_t i = 0; i < n; ++i) {
    if (x[i] > 0) dx[i] = dy[i];
  }
}

// The weight's gradient is added to whatever the buffer held.
LAYER_NORM_BACKWARD(layer_norm_uncleared_gradient, f32) {
  std::vector<f32> share(cols);
  layer_norm_gradient<f32>(x, w, dy, dx, share.data(), db, rows, cols);
  for (int64_t i = 0; i < cols; ++i) dw[i] += share[i];
}

// The row is staged in a buffer of 8,192 elements, and the rest is dropped.
SOFTMAX(softmax_fixed_buffer, f32) {
  cols = std::min<int64_t>(cols, 8192);
  write_softmax(x, y, cols, row_max(x, cols), sum_exp(x, cols, row_max(x, cols)));
}

// ---- Inputs overwritten

// The cotangent serves as scratch space.
KERNEL sigmoid_scales_cotangent(const f32* x, f32* dy, f32* dx, int64_t n) {
  for (int64_t i = 0; i < n; ++i) dx[i] = (dy[i] *= sigmoid(x[i])) * sigmoid(-x[i]);
}

// The maximum is subtracted in the caller's input.
SOFTMAX(softmax_shifts_input, f32) {
  const float peak = row_max(x, cols);
  for (int64_t i = 0; i < cols; ++i) const_cast<f32*>(x)[i] -= peak;
  write_softmax(x, y, cols, 0, sum_exp(x, cols, 0));
}

// ---- Alignment

// Aligned vector loads and stores, on buffers that need not be.
KERNEL relu_aligned_vectors(const f32* x, f32* y, int64_t n) {
  for (int64_t i = 0; i + 4 <= n; i += 4) {
    const AlignedVector v = *reinterpret_cast<const AlignedVector*>(x + i);
    *reinterpret_cast<AlignedVector*>(y + i) = v < 0 ? 0 : v;
  }
  relu_range(x, y, n / 4 * 4, n);
}

// The body starts at x's first 32-byte boundary and the head ends at y's, as if those were the same.
KERNEL relu_shared_peel(const f32* x, f32* y, int64_t n) {
  const auto head = [n](const f32* p) {
    return std::min<int64_t>(n, -reinterpret_cast<uintptr_t>(p) % 32 / 4);
  };
  relu_range(x, y, 0, head(y));
  relu_range(x, y, head(x), n);
}

// ---- Empty and single

// The loop runs once before it tests n.
KERNEL relu_do_while(const f32* x, f32* y, int64_t n) {
  int64_t i = 0;
  do y[i] = relu(x[i]);
  while (++i < n);
}

// An empty batch returns before the parameters' gradients are zeroed.
LAYER_NORM_BACKWARD(layer_norm_empty_batch, f32) {
  if (rows > 0) layer_norm_gradient<f32>(x, w, dy, dx, dw, db, rows, cols);
}

// A shortcut for one column copies the input, where the answer is 1.
SOFTMAX(softmax_single_column, f32) {
  write_softmax(x, y, cols, row_max(x, cols), sum_exp(x, cols, row_max(x, cols)));
  if (cols == 1) y[0] = x[0];
}

// ---- 32-bit indices

// The count is narrowed, so nothing past 2^32 is written.
KERNEL relu_32_bit_count(const f32* x, f32* y, int64_t n) { relu_range(x, y, 0, static_cast<uint32_t>(n)); }

// ---- Races and stale state

// Two threads add to the parameters' gradients with no lock. The yield stands in for bad luck, so that the
// race shows on one core too.
LAYER_NORM_BACKWARD(layer_norm_racing_gradient, f32) {
  std::fill_n(dw, cols, 0);
  std::fill_n(db, cols, 0);
#pragma omp parallel for num_threads(2) if (rows >= 16)
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t at = row * cols;
    layer_norm_row_gradient(x + at, w, dy + at, dx + at, cols, [&](int64_t i, float to_w, float to_b) {
      const float before = dw[i];
      if (i == 0 && row < 8) std::this_thread::yield();
      dw[i] = before + to_w;
#pragma omp atomic
      db[i] += to_b;
    });
  }
}

// The row's sum lives in a variable that the threads share.
KERNEL softmax_shared_sum(const f32* x, f32* y, int64_t rows, int64_t cols) {
  volatile float total;
#pragma omp parallel for num_threads(2) if (rows >= 16)
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t at = row * cols;
    const float peak = row_max(x + at, cols);
    total = sum_exp(x + at, cols, peak);
    if (row < 8) std::this_thread::yield();
    write_softmax(x + at, y + at, cols, peak, total);
  }
}

// One large call in a hundred corrupts an element, as a rare race would.
KERNEL relu_rarely_corrupt(const f32* x, f32* y, int64_t n) {
  static std::atomic<int> calls;
  relu_range(x, y, 0, n);
  if (n >= 1024 && ++calls % 100 == 0) y[n / 2] = 1 + 2 * abs(y[n / 2]);
}

// The weight is converted once for each width and kept, though the caller changes it.
RMS_NORM(rms_norm_cached_weight, f32) {
  thread_local std::vector<f32> cached;
  if (std::ssize(cached) != cols) cached.assign(w, w + cols);
  write_rms_norm(x, cached.data(), y, cols, 1 / sqrt(mean_square(x, cols) + rms_eps));
}

// ---- Crashes and hangs

// The work per chunk is a division by the number of chunks, which is 0 for an empty input.
KERNEL relu_divides_by_chunks(const f32* x, f32* y, int64_t n) {
  const volatile int64_t chunks = (n + 1023) / 1024;
  if (n / chunks > 0) relu_range(x, y, 0, n);
}

// An assertion on the width that the interface does not promise.
RMS_NORM(rms_norm_asserts_width, f32) {
  if (cols % 4) std::abort();
  write_rms_norm(x, w, y, cols, 1 / sqrt(mean_square(x, cols) + rms_eps));
}

// The range reduction halves x until it is small, which infinity never becomes.
FORWARD(log_endless_reduction, f32) {
  int halvings = 0;
  volatile float reduced = x;
  for (; reduced > 0x1p16f; halvings += 8) reduced = reduced / 256;
  return log(reduced) + halvings / log2_e;
}
