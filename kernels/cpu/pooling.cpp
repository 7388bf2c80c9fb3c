// max_pool2d, as maxima of whole rows: first down the window, then across it.
#include <algorithm>
#include <cmath>

#include "prim/kernels/cpu/dispatch.h"
#include "prim/kernels/cpu/drivers.h"
#include "prim/kernels/cpu/images.h"
#include "prim/kernels/cpu/packing.h"
#include "prim/kernels/cpu/parallel.h"
#include "prim/kernels/operands.h"

namespace prim::cpu {
namespace {

// The first maximum or the last NaN; 0 for a window that holds nothing.
template <class T>
int64_t index_of_maximum(const T* image, const Sweep& down, const Sweep& across, int64_t i, int64_t j) {
  int64_t best = -1;
  for (int64_t tap = 0; tap < down.taps * across.taps; ++tap) {
    const int64_t row = down.place(i, tap / across.taps), column = across.place(j, tap % across.taps);
    if (!down.holds(row) || !across.holds(column)) continue;
    const int64_t at = row * across.length + column;
    if (best < 0 || image[at] > image[best] || std::isnan(image[at])) best = at;
  }
  return std::max<int64_t>(best, 0);
}

// All are row-major, and `indices` may be null.
template <class T>
void pool(const Tensor& x, const Sweep& down, const Sweep& across, T* y, int64_t* indices) {
  const auto raise = PRIM_ON_ACTIVE_ISA(reduce_loops(Reduction::amax, x.dtype)).combine;
  const int64_t starts = (across.windows - 1) * across.stride + 1;
  const int64_t padded =
      std::max(starts + (across.taps - 1) * across.dilation, across.before + across.length);
  in_parallel(x.sizes[0] * x.sizes[1] * down.windows, x.count(), [&](int64_t first, int64_t last) {
    const std::vector<T> nothing(padded, -INFINITY);
    std::vector<T> columns(padded), peaks(starts);
    for (int64_t line = first; line < last; ++line) {
      const T* image = static_cast<const T*>(x.data) + line / down.windows * down.length * across.length;
      const int64_t i = line % down.windows;
      columns = nothing;
      for (int64_t tap = 0; tap < down.taps; ++tap) {
        if (const int64_t row = down.place(i, tap); down.holds(row))
          raise(&columns[across.before], image + row * across.length, across.length);
      }
      std::copy_n(columns.begin(), starts, peaks.begin());
      for (int64_t tap = 1; tap < across.taps; ++tap)
        raise(peaks.data(), &columns[tap * across.dilation], starts);
      for (int64_t j = 0; j < across.windows; ++j) y[line * across.windows + j] = peaks[j * across.stride];
      for (int64_t j = 0; indices != nullptr && j < across.windows; ++j)
        indices[line * across.windows + j] = index_of_maximum(image, down, across, i, j);
    }
  });
}

}  // namespace

void max_pool2d(const KernelCall& call) {
  constexpr std::string_view op = "max_pool2d";
  const bool with_indices = call.attributes.get<bool>("return_indices");
  expect_operands(op, call, 1, with_indices ? 2 : 1);
  expect_float(op, call.inputs[0]);
  const Tensor x = packed(batched(op, call.inputs[0]), compute_type(call.inputs[0].dtype));
  const auto [down, across] = sweeps(op, call.attributes, x);
  const Extents sizes{x.sizes[0], x.sizes[1], down.windows, across.windows};
  const Tensor output = batched(op, call.outputs[0]);
  expect_type(op, output, call.inputs[0].dtype, sizes);
  if (with_indices) expect_type(op, batched(op, call.outputs[1]), DType::i64, sizes);

  const bool direct = output.dtype == x.dtype && output.is_contiguous() && output.data != x.data;
  const Tensor y = direct ? output : Tensor::empty(x.dtype, sizes);
  const Tensor indices = with_indices ? Tensor::empty(DType::i64, sizes) : Tensor();
  if (x.dtype == DType::f64) {
    pool(x, down, across, static_cast<double*>(y.data), static_cast<int64_t*>(indices.data));
  } else {
    pool(x, down, across, static_cast<float*>(y.data), static_cast<int64_t*>(indices.data));
  }
  if (!direct) copy(y, output);
  if (with_indices) copy(indices, batched(op, call.outputs[1]));
}

}  // namespace prim::cpu
