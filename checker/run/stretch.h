// Calls a subject on more than 2^32 elements without that much memory.
#pragma once

#include "prim/checker/subject.h"

namespace prim {

// Each operand that has the first input's shape is cut in half along its first axis, and `gap` rows are put
// in between. The inputs' are zeros; what the subject writes to the outputs' is not kept. The call's tensors
// are contiguous and on the host.
void call_stretched(const Callable& callable, Device device, const Call& call, int64_t gap);

}  // namespace prim
