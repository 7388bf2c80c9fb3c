// pc.compile.
#pragma once

#include <nanobind/nanobind.h>

namespace prim::python {

void bind_compile(nanobind::module_& module);

}  // namespace prim::python
