/* swish as a textbook has it. docs/checking-a-kernel.md finds what is wrong with it. */
#include <math.h>
#include <stdint.h>

void forward(const float* x, float* y, int64_t n) {
  for (int64_t i = 0; i < n; ++i) y[i] = x[i] / (1 + expf(-x[i]));
}

void backward(const float* x, const float* dy, float* dx, int64_t n) {
  for (int64_t i = 0; i < n; ++i) {
    const float e = expf(-x[i]);
    const float s = 1 / (1 + e);
    dx[i] = dy[i] * (s + x[i] * e * s * s);
  }
}
