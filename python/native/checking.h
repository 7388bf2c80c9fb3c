// The checker and the benchmarks, for Python. Reports cross as their JSON.
#pragma once

#include "arrays.h"

namespace prim::python {

void bind_checking(nb::module_& module);

}  // namespace prim::python
