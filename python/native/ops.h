// The ops as Python functions.
#pragma once

#include "arrays.h"

namespace prim::python {

void bind_ops(nb::module_& module);

}  // namespace prim::python
