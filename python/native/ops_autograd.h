// What a call owes to the autograd of the framework that its arrays come from.
#pragma once

#include "arrays.h"

namespace prim::python {

// True for a PyTorch tensor whose gradient is being recorded.
bool is_recorded(nb::handle array);

// Refuses an array that a framework's autograd would not see written.
void before_write(std::string_view op, nb::handle array);

// Raises the version by which the framework's backward pass notices the write.
void after_write(nb::handle array);

// From primcheck._ops_autograd.
nb::object autograd_helper(const char* name);

}  // namespace prim::python
