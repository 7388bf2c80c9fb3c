// Concrete sizes, strides and indices.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace prim {

inline constexpr size_t max_rank = 12;

// A list of at most max_rank integers that never allocates.
class Extents {
 public:
  Extents() = default;
  Extents(std::initializer_list<int64_t> values) {
    for (const int64_t value : values) push_back(value);
  }
  static Extents filled(size_t rank, int64_t value);

  void push_back(int64_t value) {
    if (size_ == max_rank) refuse_rank();
    values_[size_++] = value;
  }
  void pop_back() { --size_; }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  int64_t& operator[](size_t axis) { return values_[axis]; }
  int64_t operator[](size_t axis) const { return values_[axis]; }
  int64_t& back() { return values_[size_ - 1]; }
  int64_t back() const { return values_[size_ - 1]; }
  int64_t* begin() { return values_.data(); }
  int64_t* end() { return values_.data() + size_; }
  const int64_t* begin() const { return values_.data(); }
  const int64_t* end() const { return values_.data() + size_; }

  bool operator==(const Extents& other) const {
    return std::equal(begin(), end(), other.begin(), other.end());
  }

 private:
  [[noreturn]] static void refuse_rank();

  std::array<int64_t, max_rank> values_{};
  size_t size_ = 0;
};

// The product of the sizes. Refuses one that does not fit in 63 bits.
int64_t element_count(const Extents& sizes);

Extents row_major_strides(const Extents& sizes);

// The strides that read a tensor as if it were broadcast to `target`.
Extents broadcast_strides(const Extents& sizes, const Extents& strides, const Extents& target);

// An axis counted from the front, given one that may count from the back. `op` names the caller in the error.
size_t normalise_axis(int64_t axis, size_t rank, std::string_view op);

// As users type it: "256x1024", or "scalar" for rank 0.
std::string to_string(const Extents& sizes);
Extents parse_extents(std::string_view text);

// Calls visit(offset) for each element in row-major order.
template <class Visit>
void for_each_offset(const Extents& sizes, const Extents& strides, Visit visit) {
  if (element_count(sizes) == 0) return;
  if (sizes.empty()) return visit(int64_t{0});
  const int64_t length = sizes.back();
  const int64_t step = strides.back();
  Extents index = Extents::filled(sizes.size(), 0);
  for (int64_t base = 0;;) {
    for (int64_t i = 0; i < length; ++i) visit(base + i * step);
    for (size_t axis = sizes.size() - 1;;) {
      if (axis-- == 0) return;
      base += strides[axis];
      if (++index[axis] < sizes[axis]) break;
      base -= strides[axis] * sizes[axis];
      index[axis] = 0;
    }
  }
}

}  // namespace prim
