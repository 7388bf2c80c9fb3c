// Tensors to and from Python's array types, with no copy.
#pragma once

#include <nanobind/nanobind.h>

#include "prim/ir/tensor.h"

namespace prim::python {

namespace nb = nanobind;

enum class Access : uint8_t { read, write };

// A view of any array that speaks DLPack. Use and drop it while `array` lives, and drop it under the GIL.
Tensor borrow(nb::handle array, Access access = Access::read);

// A new row-major array, with `view` set to its memory. Once it is filled, as_type_of gives it `like`'s
// Python type: a framework may copy it then.
nb::object new_array(nb::handle like, DType dtype, const Extents& sizes, Device device, Tensor& view);
nb::object as_type_of(nb::handle like, nb::object array);

// Between two views of one shape on one device.
void copy_elements(const Tensor& from, const Tensor& to);

// From the lowest byte of the elements to just past the highest.
std::span<std::byte> footprint(const Tensor& tensor);

// As str() gives it, with whatever is not UTF-8 replaced.
std::string text_of(nb::handle object);

Extents extents_of(const std::vector<int64_t>& sizes);
nb::tuple tuple_of(const Extents& sizes);

// Tensor is bound as `Buffer`, which frameworks take through DLPack. One handed to Python must have an owner.
void bind_arrays(nb::module_& module);

}  // namespace prim::python
