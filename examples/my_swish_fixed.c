/* my_swish.c, with exp given only arguments at or below 0. */
#include <math.h>
#include <stdint.h>

void forward(const float* x, float* y, int64_t n) {
  for (int64_t i = 0; i < n; ++i) {
    const float e = expf(-fabsf(x[i]));
    const float finite = x[i] < -200 ? -200 : x[i]; /* so that -inf gives -0, and not -inf * 0 */
    y[i] = finite * (x[i] < 0 ? e : 1) / (1 + e);
  }
}

void backward(const float* x, const float* dy, float* dx, int64_t n) {
  for (int64_t i = 0; i < n; ++i) {
    const float e = expf(-fabsf(x[i]));
    const float s = 1 / (1 + e);
    dx[i] = dy[i] * ((x[i] < 0 ? e : 1) * s + x[i] * e * s * s);
  }
}
