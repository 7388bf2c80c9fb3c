// Sixteen bytes of floats whose stored type is known only at run time.
#pragma once

#include "prim/kernels/element.h"

namespace prim::cuda {

// Elements in memory. There is at least one.
struct Run {
  void* first;
  int64_t stride;
  int count;
};

// T is the type they are computed in. The pack is a queue: elements leave at the front and join at the back,
// so that no register is ever indexed and every loop over them can stay a loop.
template <class T>
class [[gnu::may_alias]] alignas(16) FloatPack {
 public:
  // How many elements are taken or put at a time.
  static constexpr int turn = sizeof(T) == 4 ? 4 : 1;

  static PRIM_INLINE int element_size(DType stored) { return is_narrow(stored) ? 2 : sizeof(T); }
  static PRIM_INLINE int length(DType stored) { return is_narrow(stored) ? 8 : 16 / sizeof(T); }

  // Both touch only the run's elements. A load repeats the last for the rest.
  PRIM_INLINE void load(Run run, DType stored) {
    if (is_whole(run, stored)) {
      *this = *static_cast<const FloatPack*>(run.first);
      return;
    }
    PRIM_KEEP_LOOP
    for (int j = 0; j < words; ++j) {
      const auto place = [&](int element) {
        return (element < run.count ? element : run.count - 1) * run.stride;
      };
      const auto* halves = static_cast<const uint16_t*>(run.first);
      const Word word = is_narrow(stored) ? joined(halves[place(2 * j)], halves[place(2 * j + 1)])
                                          : bits_as<Word>(static_cast<const T*>(run.first)[place(j)]);
      if (run.stride == 0) return fill(word);
      advance(word);
    }
  }

  PRIM_INLINE void store(Run run, DType stored) {
    if (is_whole(run, stored)) {
      *static_cast<FloatPack*>(run.first) = *this;
      return;
    }
    Word word = 0;
    PRIM_KEEP_LOOP
    for (int j = 0; j < run.count; ++j) {
      word = is_narrow(stored) && j % 2 == 1 ? word >> 16 : advance(0);
      if (is_narrow(stored)) {
        static_cast<uint16_t*>(run.first)[j * run.stride] = static_cast<uint16_t>(word);
      } else {
        static_cast<T*>(run.first)[j * run.stride] = bits_as<T>(word);
      }
    }
  }

  PRIM_INLINE void take(T (&values)[turn], DType stored) {
    if constexpr (sizeof(T) == 4) {
      if (stored == DType::f16) return take_as<Half>(values);
      if (stored == DType::bf16) return take_as<BFloat16>(values);
    }
    PRIM_UNROLL
    for (int j = 0; j < turn; ++j) values[j] = bits_as<T>(advance(0));
  }

  PRIM_INLINE void put(const T (&values)[turn], DType stored) {
    if constexpr (sizeof(T) == 4) {
      if (stored == DType::f16) return put_as<Half>(values);
      if (stored == DType::bf16) return put_as<BFloat16>(values);
    }
    PRIM_UNROLL
    for (int j = 0; j < turn; ++j) advance(bits_as<Word>(values[j]));
  }

 private:
  using Word = BitsOfSize<sizeof(T)>;
  static constexpr int words = 16 / sizeof(Word);

  static PRIM_INLINE bool is_narrow(DType stored) { return sizeof(T) == 4 && stored != DType::f32; }
  static PRIM_INLINE Word joined(uint16_t first, uint16_t second) { return Word{first} | Word{second} << 16; }

  static PRIM_INLINE bool is_whole(Run run, DType stored) {
    return run.stride == 1 && run.count == length(stored) && reinterpret_cast<uintptr_t>(run.first) % 16 == 0;
  }

  // Gives the front word, and puts `last` at the back.
  PRIM_INLINE Word advance(Word last) {
    const Word front = words_[0];
    PRIM_UNROLL
    for (int j = 0; j + 1 < words; ++j) words_[j] = words_[j + 1];
    words_[words - 1] = last;
    return front;
  }

  PRIM_INLINE void fill(Word word) {
    PRIM_UNROLL
    for (int j = 0; j < words; ++j) words_[j] = word;
  }

  template <class Narrow>
  PRIM_INLINE void take_as(T (&values)[turn]) {
    PRIM_UNROLL
    for (int j = 0; j < turn; j += 2) {
      const Word word = advance(0);
      values[j] = Narrow{static_cast<uint16_t>(word)}.widen();
      values[j + 1] = Narrow{static_cast<uint16_t>(word >> 16)}.widen();
    }
  }

  template <class Narrow>
  PRIM_INLINE void put_as(const T (&values)[turn]) {
    PRIM_UNROLL
    for (int j = 0; j < turn; j += 2)
      advance(joined(Narrow::narrow(values[j]).bits, Narrow::narrow(values[j + 1]).bits));
  }

  Word words_[words];
};

}  // namespace prim::cuda
