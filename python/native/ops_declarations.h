// The ops' declarations as Python data, for signatures, stubs and the op reference.
#pragma once

#include "arrays.h"

namespace prim::python {

void bind_declarations(nb::module_& module);

}  // namespace prim::python
