// A few neighbouring elements, moved in one access where their layout allows.
#pragma once

#include "prim/kernels/element.h"

namespace prim::cuda {

template <class T>
inline constexpr int pack_length = 16 / sizeof(T);

// Held as whole words, so that a load is not waited for until an element is taken out.
template <class T, int length>
struct [[gnu::may_alias]] alignas(sizeof(T) * length) Pack {
  static constexpr size_t bytes = sizeof(T) * length;
  using Bits = BitsOfSize<sizeof(T)>;
  using Word = BitsOfSize < sizeof(T) == 8 ? 8 : bytes<4 ? bytes : 4>;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): the two types are the same only for some T
  static constexpr int per_word = sizeof(Word) / sizeof(T);

  Word words[length / per_word];

  PRIM_INLINE T operator[](int j) const {
    return bits_as<T>(static_cast<Bits>(words[j / per_word] >> shift(j)));
  }

  // The pack of element(j).
  template <class F>
  static PRIM_INLINE Pack of(F element) {
    Pack pack{};
    PRIM_UNROLL
    for (int j = 0; j < length; ++j) {
      pack.words[j / per_word] |= static_cast<Word>(Word{bits_as<Bits, T>(element(j))} << shift(j));
    }
    return pack;
  }

  // Both touch only `count` elements. A load needs at least one, and repeats the first for the rest.
  static PRIM_INLINE Pack load(const T* from, int64_t stride, int count) {
    if (is_whole(from, stride, count)) return *reinterpret_cast<const Pack*>(from);
    return of([&](int j) { return from[j < count ? j * stride : 0]; });
  }

  PRIM_INLINE void store(T* to, int64_t stride, int count) const {
    if (is_whole(to, stride, count)) {
      *reinterpret_cast<Pack*>(to) = *this;
    } else {
      PRIM_UNROLL
      for (int j = 0; j < length; ++j) {
        if (j < count) to[j * stride] = (*this)[j];
      }
    }
  }

 private:
  static PRIM_INLINE int shift(int j) { return j % per_word * 8 * static_cast<int>(sizeof(T)); }

  static PRIM_INLINE bool is_whole(const T* address, int64_t stride, int count) {
    return stride == 1 && count == length && reinterpret_cast<uintptr_t>(address) % bytes == 0;
  }
};

// How many of `length` elements from `first` on lie before `end`; not positive if none does.
PRIM_INLINE int count_before(int64_t end, int64_t first, int length) {
  return end - first < length ? static_cast<int>(end - first) : length;
}

// Calls visit with a value of a float dtype's element type.
template <class Visit>
void with_float_type(DType dtype, Visit visit) {
  with_element_type(dtype, [&](auto element) {
    if constexpr (is_16_bit_float<decltype(element)> || std::is_floating_point_v<decltype(element)>)
      visit(element);
  });
}

}  // namespace prim::cuda
