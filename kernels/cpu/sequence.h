// An operand of any strides and storage type, as the consecutive elements that loops want.
#pragma once

#include <cstddef>

#include "prim/kernels/cpu/loops.h"

namespace prim::cpu {

// Room for a run of elements: as loops see them, and as they are stored if that differs.
struct Stage {
  std::byte* values;
  std::byte* stored;
};

template <int64_t elements>
struct StageMemory {
  alignas(cache_line) std::byte values[elements * sizeof(double)];
  alignas(cache_line) std::byte stored[elements * sizeof(uint16_t)];

  operator Stage() { return {values, stored}; }  // NOLINT(google-explicit-constructor): as an array decays
};

inline bool starts_cache_line(const void* address) {
  return reinterpret_cast<uintptr_t>(address) % cache_line == 0;
}

class Sequence {
 public:
  Sequence() = default;
  // With `widen`, 16-bit floats are read and written as f32.
  Sequence(const Tensor& tensor, const Axes& axes, int operand, bool widen);

  // The same walk from another element of the tensor.
  Sequence shifted(int64_t offset) const {
    Sequence result = *this;
    result.data_ += offset * stored_size_;
    return result;
  }

  bool widens() const { return widen_ != nullptr; }
  int64_t stored_size() const { return stored_size_; }
  int64_t value_size() const { return widens() ? 4 : stored_size_; }
  std::byte* address(int64_t index) const { return data_ + axes_->offset(index, operand_) * stored_size_; }

  // Whether the elements of a run lie side by side, or are all the same one.
  bool is_dense(int64_t first, int64_t count) const {
    return dense_ || count == 1 || (stride() == 1 && within_row(first, count));
  }
  bool is_constant(int64_t first, int64_t count) const {
    return constant_ || (stride() == 0 && within_row(first, count));
  }

  // Whether a loop can work on the tensor's own memory.
  bool is_direct(int64_t first, int64_t count) const { return !widens() && is_dense(first, count); }

  // The elements, in place if they are direct, and otherwise in the stage's values.
  std::byte* read(int64_t first, int64_t count, Stage stage) const;
  // Uses `stored` only for 16-bit elements that are not dense.
  void write(int64_t first, int64_t count, std::byte* values, std::byte* stored, bool stream = false) const;

 private:
  int64_t stride() const { return axes_->inner().strides[operand_]; }
  bool within_row(int64_t first, int64_t count) const {
    return first % axes_->inner().size + count <= axes_->inner().size;
  }
  template <bool gather>
  void transfer(int64_t first, int64_t count, std::byte* dense) const;

  std::byte* data_;
  const Axes* axes_;
  int operand_;
  int64_t stored_size_;
  bool dense_, constant_;
  Loop<Block> widen_, narrow_;
};

}  // namespace prim::cpu
