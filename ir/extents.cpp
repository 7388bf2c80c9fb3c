#include "prim/ir/extents.h"

#include "prim/ir/error.h"
#include "prim/ir/text.h"

namespace prim {

Extents Extents::filled(size_t rank, int64_t value) {
  Extents result;
  while (result.size() < rank) result.push_back(value);
  return result;
}

void Extents::refuse_rank() { fail("a tensor may have at most {} axes", max_rank); }

int64_t element_count(const Extents& sizes) {
  int64_t count = 1;
  for (const int64_t size : sizes) {
    if (__builtin_mul_overflow(count, size, &count)) {
      fail("shape {} has more than 2^63 elements", to_string(sizes));
    }
  }
  return count;
}

Extents row_major_strides(const Extents& sizes) {
  Extents strides = sizes;
  int64_t stride = 1;
  for (size_t axis = sizes.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= std::max<int64_t>(sizes[axis], 1);
  }
  return strides;
}

Extents broadcast_strides(const Extents& sizes, const Extents& strides, const Extents& target) {
  Extents result = Extents::filled(target.size(), 0);
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    const size_t place = axis + target.size() - sizes.size();
    if (sizes.size() > target.size() || (sizes[axis] != 1 && sizes[axis] != target[place])) {
      fail("shape {} does not broadcast to {}", to_string(sizes), to_string(target));
    }
    if (sizes[axis] == target[place]) result[place] = strides[axis];
  }
  return result;
}

size_t normalise_axis(int64_t axis, size_t rank, std::string_view op) {
  const auto count = static_cast<int64_t>(rank);
  if (rank == 0) fail("{}: the input has no axes; it needs at least one", op);
  if (axis < -count || axis >= count) {
    fail("{}: dim {} is out of range for an input of rank {}; use {} to {}", op, axis, rank, -count,
         count - 1);
  }
  return axis < 0 ? axis + count : axis;
}

std::string to_string(const Extents& sizes) {
  if (sizes.empty()) return "scalar";
  std::string text;
  for (const int64_t size : sizes) text += fmt::format("{}{}", text.empty() ? "" : "x", size);
  return text;
}

Extents parse_extents(std::string_view text) {
  std::string plain = lowercase(trim(text));
  Extents sizes;
  if (plain == "scalar") return sizes;
  std::ranges::replace(plain, ',', 'x');
  for (const std::string& part : split(plain, 'x')) {
    if (part.empty() || part.find_first_not_of("0123456789") != std::string::npos) {
      fail("shape {} is not a list of sizes; write it as 256x1024", quoted(text));
    }
    sizes.push_back(parse_integer(part, "a size"));
  }
  element_count(sizes);
  return sizes;
}

}  // namespace prim
