// What the kernels that slide a window over an image share.
#pragma once

#include <array>

#include "prim/kernels/kernel.h"

namespace prim::cpu {

// Along one axis, tap t of window i reads element i * stride + t * dilation - before.
struct Sweep {
  int64_t length, taps, stride, dilation, before, windows;

  int64_t place(int64_t window, int64_t tap) const { return window * stride + tap * dilation - before; }
  bool holds(int64_t place) const { return place >= 0 && place < length; }
};

// The tensor as [batch, channels, height, width].
Tensor batched(std::string_view op, const Tensor& images);

// Down and across, from the op's attributes. A convolution gives its weight's sizes, a pool nothing.
std::array<Sweep, 2> sweeps(std::string_view op, const Attributes& attributes, const Tensor& images,
                            const Extents& kernel = {});

}  // namespace prim::cpu
