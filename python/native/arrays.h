// Tensors to and from Python's array types, with no copy.
#pragma once

#include <nanobind/nanobind.h>

#include "prim/backends/eager/overlap.h"
#include "prim/backends/eager/program.h"

namespace prim::python {

namespace nb = nanobind;

using eager::copy_elements;
using eager::footprint;

enum class Access : uint8_t { read, write };

// A copy of this is some 10 ns quicker than a new Tensor, whose sizes GCC clears with a string instruction.
extern const Tensor blank_tensor;

bool is_array(nb::handle object);

// A view of any array that speaks DLPack. Use and drop it while `array` lives, and drop it under the GIL.
Tensor borrow(nb::handle array, Access access = Access::read);

// A new row-major array, with `view` set to its memory. Once it is filled, as_type_of gives it `like`'s
// Python type, or NumPy's if `like` is null: a framework may copy it then.
nb::object new_array(nb::handle like, DType dtype, const Extents& sizes, Device device, Tensor& view);
nb::object as_type_of(nb::handle like, nb::object array);

// As str() gives it, with whatever is not UTF-8 replaced.
std::string text_of(nb::handle object);

Extents extents_of(const std::vector<int64_t>& sizes);
nb::tuple tuple_of(const Extents& sizes);

// Tensor is bound as `Buffer`, which frameworks take through DLPack. One handed to Python must have an owner.
void bind_arrays(nb::module_& module);

}  // namespace prim::python
