// Whole models, and control flow on symbols.
#pragma once

#include <nanobind/nanobind.h>

namespace prim::python {

void bind_models(nanobind::module_& module);

}  // namespace prim::python
