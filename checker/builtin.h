// The project's own implementations, as subjects.
#pragma once

#include <vector>

#include "prim/backends/executor.h"
#include "prim/checker/subject.h"

namespace prim {

// Runs each pass as a graph on the backend. The catalogue must outlive the result.
Callable backend_callable(const Catalogue& catalogue, std::shared_ptr<const Backend> backend);

// "fused", for the ops that have a kernel, and "decomposed", for the composites.
std::vector<Subject> builtin_subjects(const Catalogue& catalogue, Device device,
                                      const KernelFinder& kernels = find_kernel);

}  // namespace prim
