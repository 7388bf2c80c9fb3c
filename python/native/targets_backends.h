// Backends written in Python or loaded from a library: their conformance run, and their timing.
#pragma once

#include "arrays.h"

namespace prim::python {

// A share in the object that may be copied and dropped without the GIL.
std::shared_ptr<nb::object> hold(nb::object object);

void bind_backends(nb::module_& module);

}  // namespace prim::python
