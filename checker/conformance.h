// Checks a backend: each primitive on its own, and then the composites and the gradients that are lowered for
// it.
#pragma once

#include "prim/checker/check.h"
#include "prim/ir/backend.h"

namespace prim {

// A backend in this process. It is given inputs and outputs of any strides, which do not overlap.
Subject backend_subject(const Catalogue& catalogue, std::string name, std::shared_ptr<const Backend> backend);

// The project's own kernels of the primitives, behind another target. That puts its fallbacks on trial.
Subject simulated_subject(const Catalogue& catalogue, const Target& target, Device device);

// As `check`, for a subject that lowers for `target`. The bounds are widened by the errors that the target
// declares, and an op is held to its own. A failure that comes from another op names it as the cause. An op
// that cannot be lowered is skipped, or refused if the options name it. Gradients go to order 1 by default.
Report check_backend(const Catalogue& catalogue, Subject subject, const Target& target, CheckOptions options);

}  // namespace prim
