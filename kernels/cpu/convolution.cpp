// conv2d as a matrix product whose right factor, the image's patches, is never made.
//
// The padded image is dealt into planes, one for each phase of the stride. Within a plane a tap is a fixed
// offset, so each row of patches is a run of the plane, provided that the result is as wide as the plane. The
// few columns by which that is too wide are dropped.
#include <algorithm>

#include "prim/ir/error.h"
#include "prim/kernels/cpu/drivers.h"
#include "prim/kernels/cpu/images.h"
#include "prim/kernels/cpu/matmul.h"
#include "prim/kernels/cpu/packing.h"
#include "prim/kernels/cpu/parallel.h"
#include "prim/kernels/operands.h"

namespace prim::cpu {
namespace {

// How one axis is dealt out.
struct Phases {
  Sweep sweep;
  std::vector<int64_t> starts;  // of each plane, in the padded image
  int64_t length;               // of a plane

  explicit Phases(const Sweep& along) : sweep(along), length(along.windows + shift(along.taps - 1)) {
    for (int64_t tap = 0; tap < sweep.taps; ++tap) {
      if (plane(tap) == std::ssize(starts)) starts.push_back(tap * sweep.dilation % sweep.stride);
    }
  }
  int64_t plane(int64_t tap) const {
    return std::ranges::find(starts, tap * sweep.dilation % sweep.stride) - starts.begin();
  }
  int64_t shift(int64_t tap) const { return tap * sweep.dilation / sweep.stride; }
};

// Memory that a thread keeps between calls, unless it is large: fresh pages cost more than filling them.
class Scratch {
 public:
  std::shared_ptr<void> take(size_t bytes) {
    if (bytes > size_t{16} << 20) return allocate_host(bytes);
    if (bytes > bytes_) memory_ = allocate_host(bytes_ = bytes);
    return memory_;
  }

 private:
  std::shared_ptr<void> memory_;
  size_t bytes_ = 0;
};

template <class T>
class Convolver {
 public:
  Convolver(const Tensor& x, const Tensor& weight, const std::array<Sweep, 2>& sweeps)
      : x_(x),
        weight_(weight),
        down_(sweeps[0]),
        across_(sweeps[1]),
        channel_size_(element_count(
            {std::ssize(down_.starts), std::ssize(across_.starts), down_.length, across_.length})) {
    for (int64_t i = 0; i < down_.sweep.taps; ++i) {
      for (int64_t j = 0; j < across_.sweep.taps; ++j) {
        const int64_t plane = down_.plane(i) * std::ssize(across_.starts) + across_.plane(j);
        patch_rows_.push_back((plane * down_.length + down_.shift(i)) * across_.length + across_.shift(j));
      }
    }
    const size_t taps = patch_rows_.size();
    patch_rows_.resize(taps * weight.sizes[1]);
    for (size_t k = taps; k < patch_rows_.size(); ++k) patch_rows_[k] = patch_rows_[k - taps] + channel_size_;
  }

  // `bias` may be null.
  void run(const T* bias, int64_t groups, const Tensor& y) const {
    thread_local Scratch scratch;
    const int64_t channels = x_.sizes[0] * x_.sizes[1];
    const auto memory = scratch.take(byte_count(x_.dtype, {channels, channel_size_}));
    T* planes = static_cast<T*>(memory.get());
    in_parallel(channels, channels * channel_size_, [&](int64_t first, int64_t last) {
      for (; first < last; ++first) deal(first, planes + first * channel_size_);
    });
    const int64_t filters = y.sizes[1] / groups;
    const int64_t columns = (down_.sweep.windows - 1) * across_.length + across_.sweep.windows;
    share_out(x_.sizes[0] * groups, filters, std::ssize(patch_rows_), columns, [&](const Share& share) {
      convolve(planes + share.batch * weight_.sizes[1] * channel_size_, share, share.batch / groups,
               share.batch % groups * filters + share.row, bias, y);
    });
  }

 private:
  void deal(int64_t channel, T* to) const {
    const T* image = static_cast<const T*>(x_.data) + channel / x_.sizes[1] * x_.strides[0] +
                     channel % x_.sizes[1] * x_.strides[1];
    const Sweep &down = down_.sweep, &across = across_.sweep;
    std::fill_n(to, channel_size_, T{0});
    for (const int64_t top : down_.starts) {
      for (const int64_t left : across_.starts) {
        const int64_t skipped = across.before - left, step = across.stride * x_.strides[3];
        const int64_t first = divide_up(std::max<int64_t>(skipped, 0), across.stride);
        const int64_t count =
            std::min(across_.length, divide_up(across.length + skipped, across.stride)) - first;
        for (int64_t i = 0; i < down_.length; ++i, to += across_.length) {
          const int64_t row = down.place(i, 0) + top;
          if (!down.holds(row) || count <= 0) continue;
          const T* from = image + row * x_.strides[2] + (first * across.stride - skipped) * x_.strides[3];
          if (step == 1) {
            std::copy_n(from, count, to + first);
          } else {
            for (int64_t j = 0; j < count; ++j) to[first + j] = from[j * step];
          }
        }
      }
    }
  }

  void convolve(const T* planes, const Share& share, int64_t image, int64_t filter, const T* bias,
                const Tensor& y) const {
    constexpr int64_t block = block_row_bytes / sizeof(T);
    constexpr int64_t pitch = block + cache_line / sizeof(T);  // a power of 2 would crowd a few cache sets
    thread_local Scratch scratch;
    const auto memory = scratch.take(share.rows * pitch * sizeof(T));
    T* wide = static_cast<T*>(memory.get());
    const int64_t depth = std::ssize(patch_rows_), end = share.column + share.columns;
    for (int64_t column = share.column; column < end; column += block) {
      const int64_t columns = std::min(block, end - column);
      multiply({.a = {weight_.address(filter * depth), depth, 1},
                .b = {planes + column, 0, 1},
                .b_rows = patch_rows_.data(),
                .result = wide,
                .result_row = pitch,
                .rows = share.rows,
                .depth = depth,
                .columns = columns,
                .in_f64 = sizeof(T) == sizeof(double)});
      for (int64_t i = 0; i < share.rows; ++i) {
        T* to = static_cast<T*>(y.data) + image * y.strides[0] + (filter + i) * y.strides[1];
        // Adding -0 changes nothing.
        write(wide + i * pitch, column, columns, bias != nullptr ? bias[filter + i] : -T{0}, to,
              y.strides[2]);
      }
    }
  }

  void write(const T* wide, int64_t column, int64_t columns, T bias, T* to, int64_t row_stride) const {
    to += column / across_.length * row_stride;
    for (int64_t start = -(column % across_.length); start < columns;
         start += across_.length, to += row_stride) {
      const int64_t last = std::min(across_.sweep.windows, columns - start);
#pragma omp simd
      for (int64_t j = std::max<int64_t>(-start, 0); j < last; ++j) to[j] = wide[start + j] + bias;
    }
  }

  const Tensor &x_, &weight_;
  Phases down_, across_;
  int64_t channel_size_;  // of its planes together
  std::vector<int64_t> patch_rows_;
};

}  // namespace

void conv2d(const KernelCall& call) {
  constexpr std::string_view op = "conv2d";
  const bool biased = call.inputs.size() == 3;
  expect_operands(op, call, biased ? 3 : 2, 1);
  const Tensor x = batched(op, call.inputs[0]), output = batched(op, call.outputs[0]);
  const Tensor& weight = call.inputs[1];
  const int64_t groups = call.attributes.integer("groups");
  expect_float(op, x);
  if (weight.sizes.size() != 4 || groups < 1 || weight.sizes[0] % groups != 0 || x.sizes[1] % groups != 0) {
    fail("{}: shapes {} and {} do not make {} groups", op, to_string(x.sizes), to_string(weight.sizes),
         groups);
  }
  const std::array<Sweep, 2> axes = sweeps(op, call.attributes, x, weight.sizes);
  expect_type(op, weight, x.dtype, {weight.sizes[0], x.sizes[1] / groups, axes[0].taps, axes[1].taps});
  expect_type(op, output, x.dtype, {x.sizes[0], weight.sizes[0], axes[0].windows, axes[1].windows});
  if (biased) expect_type(op, call.inputs[2], x.dtype, {weight.sizes[0]});
  if (output.count() == 0) return;

  const DType dtype = compute_type(x.dtype);
  const Tensor images = widened(x), filters = packed(weight, dtype);
  const Tensor bias = biased ? packed(call.inputs[2], dtype) : Tensor();
  const bool direct = output.dtype == dtype && output.strides[3] == 1 && output.data != weight.data;
  const Tensor y = direct ? output : Tensor::empty(dtype, output.sizes);
  if (dtype == DType::f64) {
    Convolver<double>(images, filters, axes).run(static_cast<const double*>(bias.data), groups, y);
  } else {
    Convolver<float>(images, filters, axes).run(static_cast<const float*>(bias.data), groups, y);
  }
  if (!direct) copy(y, output);
}

}  // namespace prim::cpu
