// argsort, as a sort of distinct pairs of a key and a position, which makes any method stable.
#pragma once

#include <utility>

#include "prim/kernels/walks/walk.h"

namespace prim::walks {

struct SortEntry {
  uint64_t key;
  int64_t position;

  friend PRIM_INLINE bool operator<(const SortEntry& a, const SortEntry& b) {
    return a.key < b.key || (a.key == b.key && a.position < b.position);
  }
};

// Integers in the order wanted. The two zeros are equal, and NaN is above every number.
struct SortKeys {
  Elements x;
  bool floats, descending;

  static SortKeys of(const KernelCall& call) {
    return {Elements::of(call.inputs[0]), is_float(call.inputs[0].dtype),
            call.attributes.get<bool>("descending")};
  }

  PRIM_INLINE uint64_t operator[](int64_t at) const {
    constexpr uint64_t sign = uint64_t{1} << 63;
    uint64_t key;
    if (floats) {
      const auto number = x.load<double>(at);
      key = number != number ? ~uint64_t{0}
            : number < 0     ? ~bits_as<uint64_t>(number)
                             : bits_as<uint64_t>(number) | sign;
    } else {
      key = static_cast<uint64_t>(x.load<int64_t>(at)) ^ sign;
    }
    return descending ? ~key : key;
  }
};

// The bodies of a merge sort that has a thread for each element. Their operands are x, the result, the start
// of the line among the entries, and the position in the line.
struct MakeEntry {
  static constexpr int operands = 4;
  SortKeys keys;
  SortEntry* entries;

  PRIM_INLINE void operator()(const int64_t* at) const { entries[at[2] + at[3]] = {keys[at[0]], at[3]}; }
};

// An entry's place in two merged runs is its place in its own, plus the number before it in the other.
struct MergeRuns {
  static constexpr int operands = 4;
  const SortEntry* from;
  SortEntry* to;
  int64_t length, run;  // the run's is a power of 2

  PRIM_INLINE void operator()(const int64_t* at) const {
    const SortEntry* line = from + at[2];
    const SortEntry entry = line[at[3]];
    const int64_t other = (at[3] & -run) ^ run;
    int64_t low = other, high = other + run < length ? other + run : length;
    while (low < high) {
      const int64_t middle = low + (high - low) / 2;
      line[middle] < entry ? low = middle + 1 : high = middle;
    }
    to[at[2] + (at[3] & ~run) + (low - other)] = entry;
  }
};

struct TakePosition {
  static constexpr int operands = 4;
  const SortEntry* entries;
  int64_t* results;

  PRIM_INLINE void operator()(const int64_t* at) const { results[at[1]] = entries[at[2] + at[3]].position; }
};

template <class Walker>
void merge_sort(Walker& walker, const KernelCall& call) {
  auto [axes, along] = plan_lines("argsort", call, 1, DType::i64);
  int64_t count = along.size;
  for (int axis = axes.rank - 1; axis >= 0; --axis) {
    axes.axes[axis].strides[2] = count;
    count *= axes.axes[axis].size;
  }
  if (count == 0) return;
  along.strides[3] = 1;
  axes.append(along);
  auto* from = static_cast<SortEntry*>(walker.workspace(2 * count * sizeof(SortEntry)));
  SortEntry* to = from + count;
  walker.each(axes, MakeEntry{SortKeys::of(call), from}, 1);
  for (int64_t run = 1; run < along.size; run *= 2) {
    walker.each(axes, MergeRuns{from, to, along.size, run}, 1);
    std::swap(from, to);
  }
  walker.each(axes, TakePosition{from, static_cast<int64_t*>(call.outputs[0].data)}, 1);
}

}  // namespace prim::walks
