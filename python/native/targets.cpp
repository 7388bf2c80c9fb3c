#include "targets.h"

namespace prim::python {

void bind_targets(nanobind::module_& /*module*/) {}

}  // namespace prim::python
