// The ops as Python functions.
#pragma once

#include "arrays.h"

namespace prim::python {

// A program in Python's hands, where its class is `Program`.
struct Handle {
  std::shared_ptr<const eager::Program> program;
};

void bind_ops(nb::module_& module);

}  // namespace prim::python
