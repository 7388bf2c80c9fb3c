// Sorts the arguments of a call from Python into an op's operands and attributes.
#pragma once

#include <fmt/format.h>

#include "arrays.h"
#include "prim/ir/op.h"

namespace prim::python {

// The objects are borrowed from the call.
struct Arguments {
  // Positional arrays fill the inputs in order, and other values the attributes, so the two may interleave as
  // they do in PyTorch's gather(x, dim, index). A number is an operand where the arrays are too few.
  Arguments(const Op& op, std::string_view name, bool takes_out, std::span<PyObject* const> positional,
            PyObject* keywords);

  fmt::basic_memory_buffer<PyObject*, 8> operands;  // None for one that is left out before one that is given
  Attributes attributes;
  PyObject* out = nullptr;
};

inline bool is_number(PyObject* object) { return PyLong_Check(object) || PyFloat_Check(object); }
inline bool is_sequence(PyObject* object) { return PyTuple_Check(object) || PyList_Check(object); }

// Of a tuple or a list.
inline std::span<PyObject* const> items_of(PyObject* sequence) {
  return {PySequence_Fast_ITEMS(sequence), static_cast<size_t>(PySequence_Fast_GET_SIZE(sequence))};
}

}  // namespace prim::python
