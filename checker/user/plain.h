// The plain convention: a function for each pass, of contiguous buffers and their sizes.
#pragma once

#include <vector>

#include "prim/checker/subject.h"

namespace prim {

// The pointers are the inputs and then the outputs. The sizes are the element count, or rows and columns.
using PlainFunction = std::function<void(std::span<void* const> pointers, std::span<const int64_t> sizes)>;

// `passes` has the forward function first.
Callable plain_callable(std::vector<PlainFunction> passes);

// The names of a pass's parameters, in order. The last `sizes` of them are sizes, and the `outputs` before
// those are written.
struct PlainParameters {
  std::vector<std::string> names;
  size_t outputs;
  size_t sizes;
};

// Refuses an op, or attributes, that the convention cannot express.
void require_last_axis(const Op& op, const Attributes& attributes);

PlainParameters plain_parameters(const Op& op, int order);

}  // namespace prim
