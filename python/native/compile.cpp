#include "compile.h"

#include <nanobind/stl/string.h>

#include "arrays.h"
#include "ops.h"
#include "prim/backends/compiler/compiler.h"
#include "prim/composite_rules/decompose.h"
#include "prim/ir/print.h"
#include "prim/vjp/derivatives.h"

namespace prim::python {

void bind_compile(nb::module_& module) {
  module.def("compile", [](const Graph& graph, const std::string& name, const std::string& device) {
    return Handle{std::make_shared<const eager::Program>(name, builtin_catalogue(), graph,
                                                         parse_device(device), find_kernel, Via::compiled)};
  });
  module.def("compiled_text", [](const Graph& graph, const std::string& what, const std::string& device) {
    const Graph lowered = decompose(builtin_catalogue(), graph, compiler_target(parse_device(device)));
    return what == "plan" ? to_string(fusion_plan(lowered, parse_device(device)))
                          : generated_source(lowered, parse_device(device));
  });
  // The device, the dtype and the sizes; nothing for what is no array.
  module.def("kind_of", [](nb::handle object) {
    if (!is_array(object)) return nb::tuple();
    const Tensor tensor = borrow(object);
    return nb::make_tuple(name_of(tensor.device).data(), static_cast<int>(tensor.dtype),
                          tuple_of(tensor.sizes));
  });
  module.def("compiled_kernel_count", compiled_kernel_count);
}

}  // namespace prim::python
