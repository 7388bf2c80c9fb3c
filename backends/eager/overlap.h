// Whether strided views share memory. Views that only interleave, such as two columns of a matrix, do not.
#pragma once

#include <span>

#include "prim/ir/tensor.h"

namespace prim::eager {

// From the lowest byte of the elements to just past the highest.
std::span<std::byte> footprint(const Tensor& tensor);

// True if two indices name one element, as in a broadcast or a sliding window.
bool overlaps_itself(const Tensor& tensor);

enum class Overlap : uint8_t {
  none,
  same,  // element for element
  partial,
  unknown,  // the search was given up, which takes many axes with unrelated strides
};

Overlap overlap(const Tensor& a, const Tensor& b);

}  // namespace prim::eager
