// Targets, outside backends and exports.
#pragma once

#include <nanobind/nanobind.h>

#include "prim/composite_rules/dry_run.h"

namespace prim::python {

nanobind::tuple tuple_of(const DryRun& run);

void bind_targets(nanobind::module_& module);

}  // namespace prim::python
