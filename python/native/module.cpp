#include "checking.h"
#include "compile.h"
#include "models.h"
#include "ops.h"
#include "prim/ir/error.h"
#include "subject.h"
#include "symbolic.h"
#include "targets.h"

NB_MODULE(_core, module) {
  using namespace prim::python;
  // A function under test may keep its inputs until the interpreter ends.
  nb::set_leak_warnings(false);
  module.attr("version") = PRIM_VERSION;
  const nb::exception<prim::Error> error(module, "Error", PyExc_ValueError);
  error.attr("__module__") = "primcheck";
  error.attr("__doc__") = "The request cannot be carried out. The message names the cause.";
  bind_arrays(module);
  bind_symbolic(module);
  bind_ops(module);
  bind_mishaps(module);
  bind_checking(module);
  bind_compile(module);
  bind_targets(module);
  bind_models(module);
}
