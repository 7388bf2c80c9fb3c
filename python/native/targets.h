// Targets, outside backends and exports.
#pragma once

#include <nanobind/nanobind.h>

namespace prim::python {

void bind_targets(nanobind::module_& module);

}  // namespace prim::python
