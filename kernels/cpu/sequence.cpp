#include "prim/kernels/cpu/sequence.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "prim/kernels/cpu/dispatch.h"
#include "prim/kernels/element.h"

namespace prim::cpu {
namespace {

// Runs a conversion between 16 and 32 bits on any number of elements.
template <int64_t from_size, int64_t to_size>
void convert(Loop<Block> loop, const std::byte* from, std::byte* to, int64_t count, bool stream) {
  const int64_t whole = count / granule * granule;
  if (whole > 0) loop({nullptr, whole, {from}, {-1}, {to}, stream && starts_cache_line(to)});
  if (whole == count) return;
  std::byte padded_from[granule * from_size] = {}, padded_to[granule * to_size];
  std::memcpy(padded_from, from + whole * from_size, (count - whole) * from_size);
  loop({nullptr, granule, {padded_from}, {-1}, {padded_to}, false});
  std::memcpy(to + whole * to_size, padded_to, (count - whole) * to_size);
}

struct Patch {
  int64_t rows, columns, row_stride, column_stride;
};

// Transposes a square of elements whose side is one 16-byte vector. Pitches count bytes.
template <int64_t size>
PRIM_INLINE void transpose_square(const std::byte* from, int64_t from_pitch, std::byte* to,
                                  int64_t to_pitch) {
  constexpr int side = 16 / size;
  using Vector [[gnu::vector_size(16)]] = BitsOfSize<size>;
  Vector lines[side], zipped[side];
  const auto zip = [&]<int... lanes>(int i, std::integer_sequence<int, lanes...>) PRIM_LAMBDA {
    const Vector a = lines[i], b = lines[i + side / 2];
    zipped[2 * i] = Vector{(lanes % 2 == 0 ? a : b)[lanes / 2]...};
    zipped[2 * i + 1] = Vector{(lanes % 2 == 0 ? a : b)[(side + lanes) / 2]...};
  };
  PRIM_UNROLL
  for (int i = 0; i < side; ++i) std::memcpy(&lines[i], from + i * from_pitch, 16);
  PRIM_UNROLL
  for (int round = 1; round < side; round *= 2) {
    PRIM_UNROLL
    for (int i = 0; i < side / 2; ++i) zip(i, std::make_integer_sequence<int, side>());
    PRIM_UNROLL
    for (int i = 0; i < side; ++i) lines[i] = zipped[i];
  }
  PRIM_UNROLL
  for (int i = 0; i < side; ++i) std::memcpy(to + i * to_pitch, &lines[i], 16);
}

// The same for a square whose side is a cache line. It goes through a buffer so that it is done with each
// line at once: lines a power of 2 apart would push each other out of the cache.
template <int64_t size>
void transpose_tile(const std::byte* from, int64_t from_pitch, std::byte* to, int64_t to_pitch) {
  constexpr int64_t side = cache_line / size, step = 16 / size;
  alignas(cache_line) std::byte tile[side][cache_line];
  for (int64_t i = 0; i < side; ++i) std::memcpy(tile[i], from + i * from_pitch, cache_line);
  for (int64_t j = 0; j < side; j += step) {
    PRIM_UNROLL
    for (int64_t i = 0; i < side; i += step)
      transpose_square<size>(tile[i] + j * size, cache_line, to + j * to_pitch + i * size, to_pitch);
  }
}

// Between a patch and its row-major copy. The inner loop follows the patch's memory where that is worth it.
template <bool gather, int64_t size>
void transfer_patch(Patch patch, std::byte* strided, std::byte* dense, int64_t pitch) {
  if constexpr (constexpr int64_t side = cache_line / size; size > 1) {
    if (patch.row_stride == 1 && patch.rows >= side && patch.columns >= side) {
      const int64_t rows = patch.rows / side * side, columns = patch.columns / side * side;
      const int64_t far_pitch = patch.column_stride * size, near_pitch = pitch * size;
      for (int64_t column = 0; column < columns; column += side) {
        for (int64_t row = 0; row < rows; row += side) {
          std::byte *far = strided + row * size + column * far_pitch,
                    *near = dense + row * near_pitch + column * size;
          gather ? transpose_tile<size>(far, far_pitch, near, near_pitch)
                 : transpose_tile<size>(near, near_pitch, far, far_pitch);
        }
      }
      transfer_patch<gather, size>({rows, patch.columns - columns, 1, patch.column_stride},
                                   strided + columns * far_pitch, dense + columns * size, pitch);
      return transfer_patch<gather, size>({patch.rows - rows, patch.columns, 1, patch.column_stride},
                                          strided + rows * size, dense + rows * near_pitch, pitch);
    }
  }
  const auto move = [&](int64_t row, int64_t column, int64_t count) {
    std::byte* far = strided + (row * patch.row_stride + column * patch.column_stride) * size;
    std::byte* near = dense + (row * pitch + column) * size;
    std::memcpy(gather ? near : far, gather ? far : near, count * size);
  };
  if (patch.column_stride == 1 && patch.columns >= granule) {
    for (int64_t row = 0; row < patch.rows; ++row) move(row, 0, patch.columns);
  } else if (patch.rows >= 4 &&
             (patch.columns < 4 || std::abs(patch.row_stride) < std::abs(patch.column_stride))) {
    // A few columns at a time: lines a power of 2 apart compete for the same few places in the cache.
    constexpr int64_t strip = 8;
    int64_t column = 0;
    for (; column + strip <= patch.columns; column += strip) {
      for (int64_t j = 0; j < strip; ++j) {
        __builtin_prefetch(strided + (column + 4 * strip + j) * patch.column_stride * size);
      }
      for (int64_t row = 0; row < patch.rows; ++row) {
        PRIM_UNROLL
        for (int64_t j = 0; j < strip; ++j) move(row, column + j, 1);
      }
    }
    for (; column < patch.columns; ++column) {
      for (int64_t row = 0; row < patch.rows; ++row) move(row, column, 1);
    }
  } else {
    for (int64_t row = 0; row < patch.rows; ++row) {
      for (int64_t column = 0; column < patch.columns; ++column) move(row, column, 1);
    }
  }
}

}  // namespace

Sequence::Sequence(const Tensor& tensor, const Axes& axes, int operand, bool widen)
    : data_(static_cast<std::byte*>(tensor.data)),
      axes_(&axes),
      operand_(operand),
      stored_size_(static_cast<int64_t>(size_of(tensor.dtype))),
      dense_(true),
      constant_(true),
      widen_(nullptr),
      narrow_(nullptr) {
  int64_t expected = 1;
  for (int axis = axes.rank - 1; axis >= 0; --axis) {
    const int64_t size = axes.axes[axis].size, stride = axes.axes[axis].strides[operand];
    dense_ &= size == 1 || stride == expected;
    constant_ &= size == 1 || stride == 0;
    expected *= size;
  }
  if (widen && compute_type(tensor.dtype) != tensor.dtype) {
    widen_ = PRIM_ON_ACTIVE_ISA(convert_loop(tensor.dtype, DType::f32));
    narrow_ = PRIM_ON_ACTIVE_ISA(convert_loop(DType::f32, tensor.dtype));
  }
}

template <bool gather>
void Sequence::transfer(int64_t first, int64_t count, std::byte* dense) const {
  const int64_t length = axes_->inner().size;
  while (count > 0) {
    const int64_t column = first % length;
    Patch patch{1, std::min(count, length - column), 0, stride()};
    if (column == 0 && count >= 2 * length) {
      const Axes::Axis& above = axes_->axes[axes_->rank - 2];
      patch.rows = std::min(count / length, above.size - first / length % above.size);
      patch.row_stride = above.strides[operand_];
    }
    with_bits_type(stored_size_, [&](auto bits) {
      transfer_patch<gather, sizeof bits>(patch, address(first), dense, patch.columns);
    });
    const int64_t done = patch.rows * patch.columns;
    first += done;
    count -= done;
    dense += done * stored_size_;
  }
}

std::byte* Sequence::read(int64_t first, int64_t count, Stage stage) const {
  const bool dense = is_dense(first, count);
  std::byte* elements = dense ? address(first) : widens() ? stage.stored : stage.values;
  if (!dense) transfer<true>(first, count, elements);
  if (!widens()) return elements;
  convert<2, 4>(widen_, elements, stage.values, count, false);
  return stage.values;
}

void Sequence::write(int64_t first, int64_t count, std::byte* values, std::byte* stored, bool stream) const {
  if (is_dense(first, count)) {
    if (widens()) return convert<4, 2>(narrow_, values, address(first), count, stream);
    std::memcpy(address(first), values, count * stored_size_);
  } else {
    if (widens()) convert<4, 2>(narrow_, values, stored, count, false);
    transfer<false>(first, count, widens() ? stored : values);
  }
}

}  // namespace prim::cpu
