#include "prim/backends/eager/overlap.h"

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

namespace prim::eager {
namespace {

// For each step, the most times that it may be taken. The longest step comes first.
using Steps = std::map<int64_t, int64_t, std::greater<>>;

void add_steps(const Tensor& tensor, Steps& steps) {
  const auto size = static_cast<int64_t>(size_of(tensor.dtype));
  steps[1] += size - 1;
  for (size_t axis = 0; axis < tensor.sizes.size(); ++axis) {
    if (tensor.strides[axis] != 0) steps[std::abs(tensor.strides[axis]) * size] += tensor.sizes[axis] - 1;
  }
}

// Whether the steps from `step` on can add up to `distance`. Nothing once the budget is spent.
std::optional<bool> reaches(Steps::const_iterator step, Steps::const_iterator end, int64_t distance,
                            int64_t& budget) {
  if (step == end) return distance == 0;
  int64_t rest = 0;
  for (auto shorter = std::next(step); shorter != end; ++shorter) rest += shorter->first * shorter->second;
  const auto [length, most] = *step;
  for (int64_t taken = std::min(most, distance / length); taken >= 0 && distance - taken * length <= rest;
       --taken) {
    if (--budget < 0) return std::nullopt;
    const std::optional<bool> found = reaches(std::next(step), end, distance - taken * length, budget);
    if (found != false) return found;
  }
  return false;
}

bool is_same_view(const Tensor& a, const Tensor& b) {
  if (a.data != b.data || a.dtype != b.dtype || a.sizes != b.sizes) return false;
  for (size_t axis = 0; axis < a.sizes.size(); ++axis) {
    if (a.sizes[axis] > 1 && a.strides[axis] != b.strides[axis]) return false;
  }
  return true;
}

}  // namespace

std::span<std::byte> footprint(const Tensor& tensor) {
  int64_t lowest = 0;
  int64_t highest = 0;
  for (size_t axis = 0; axis < tensor.sizes.size(); ++axis) {
    if (tensor.sizes[axis] == 0) return {tensor.address(0), 0};
    (tensor.strides[axis] < 0 ? lowest : highest) += (tensor.sizes[axis] - 1) * tensor.strides[axis];
  }
  return {tensor.address(lowest), tensor.address(highest + 1)};
}

bool overlaps_itself(const Tensor& tensor) {
  if (tensor.is_contiguous()) return false;
  if (footprint(tensor).size() < byte_count(tensor.dtype, tensor.sizes)) return true;
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (size_t axis = 0; axis < tensor.sizes.size(); ++axis) {
    if (tensor.sizes[axis] > 1) axes.emplace_back(std::abs(tensor.strides[axis]), tensor.sizes[axis]);
  }
  std::ranges::sort(axes);
  // In any slice of an array, each stride steps over all that the shorter ones reach.
  int64_t reach = 0;
  bool nested = true;
  for (const auto& [stride, size] : axes) {
    if (stride == 0) return true;
    nested = nested && stride > reach;
    reach += stride * (size - 1);
  }
  if (nested) return false;
  std::vector<int64_t> offsets;
  for_each_offset(tensor.sizes, tensor.strides, [&](int64_t offset) { offsets.push_back(offset); });
  std::ranges::sort(offsets);
  return std::ranges::adjacent_find(offsets) != offsets.end();
}

// A byte of both is some steps up from a's lowest byte, and some steps down from b's highest.
Overlap overlap(const Tensor& a, const Tensor& b) {
  const std::span<std::byte> first = footprint(a);
  const std::span<std::byte> second = footprint(b);
  if (first.empty() || second.empty() || first.data() + first.size() <= second.data() ||
      second.data() + second.size() <= first.data()) {
    return Overlap::none;
  }
  if (is_same_view(a, b)) return Overlap::same;
  Steps steps;
  add_steps(a, steps);
  add_steps(b, steps);
  int64_t budget = 1 << 16;
  const std::optional<bool> met = reaches(steps.begin(), steps.end(), &second.back() - first.data(), budget);
  if (!met) return Overlap::unknown;
  return *met ? Overlap::partial : Overlap::none;
}

}  // namespace prim::eager
