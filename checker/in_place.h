// Holds an op's in-place form to the bits of its out-of-place form, gradients included.
#pragma once

#include "prim/backends/executor.h"
#include "prim/checker/subject.h"

namespace prim {

// For the built-in subject `via`. It calls both forms through the eager API, for the ops that the API runs
// that way, and adds what it finds to the result of the forward pass or of the backward one.
decltype(Subject::check_in_place) in_place_check(const Catalogue& catalogue, Via via, KernelFinder kernels);

}  // namespace prim
