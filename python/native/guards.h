// Inputs that a child process shares with the checker, each between guard pages.
#pragma once

#include "arrays.h"
#include "prim/checker/run/runner.h"

namespace prim::python {

// On a file of shared memory, which stays the caller's to close.
Arena arena_on(int file);

// Where tensor k lies in slot k. The child's placed_buffers makes buffers of these.
nb::list places_in(Arena& arena, std::span<const Tensor> tensors);

// Reads what stray_access gave.
std::optional<Arena::Place> place_from(nb::handle access);

void bind_guards(nb::module_& module);

}  // namespace prim::python
