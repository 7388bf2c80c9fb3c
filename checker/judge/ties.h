// At a kink each slope may lie anywhere in its own interval, but the slopes are not free of one another.
#pragma once

#include "prim/checker/judge/assessment.h"

namespace prim {

// Where the sum of the gradients is the same on every side of a kink, as at a tie for the maximum, it must be
// that at the kink too. Says what is wrong with the first-order gradients `got`, if anything is.
std::optional<std::string> miscounted_tie(Assessment& assessment, std::span<const Tensor> got);

}  // namespace prim
