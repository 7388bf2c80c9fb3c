// A Python function as a subject. `adapter` is a primcheck._subject.Subject, or its stand-in for a child.
#pragma once

#include "arrays.h"
#include "prim/checker/subject.h"

namespace prim::python {

// The checker sees host tensors, whatever the device: the adapter moves them. Keep `adapter` alive meanwhile.
Subject python_subject(nb::handle adapter, int highest_order);

void bind_mishaps(nb::module_& module);

}  // namespace prim::python
