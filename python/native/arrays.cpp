#include "arrays.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cstring>

#include "dlpack.h"
#include "prim/ir/error.h"

namespace prim::python {
namespace {

constexpr size_t line = 64;

struct Spelling {
  dlpack::Code code;
  const char* numpy;
  std::string_view buffer_formats;
};

// By DType.
constexpr std::array<Spelling, 9> spellings{{{dlpack::floating, "float16", "e"},
                                             {dlpack::bfloat, "bfloat16", ""},
                                             {dlpack::floating, "float32", "f"},
                                             {dlpack::floating, "float64", "d"},
                                             {dlpack::signed_integer, "int8", "b"},
                                             {dlpack::unsigned_integer, "uint8", "B"},
                                             {dlpack::signed_integer, "int32", "il"},
                                             {dlpack::signed_integer, "int64", "lq"},
                                             {dlpack::boolean, "bool", "?"}}};

const Spelling& spelling_of(DType dtype) { return spellings.at(static_cast<size_t>(dtype)); }

DType find_dtype(nb::handle array, size_t bits, auto matches) {
  for (size_t i = 0; i < spellings.size(); ++i) {
    if (matches(spellings[i]) && 8 * size_of(static_cast<DType>(i)) == bits) return static_cast<DType>(i);
  }
  fail("dtype {} is not supported; the dtypes are f16 bf16 f32 f64 i8 u8 i32 i64 bool",
       text_of(nb::getattr(array, "dtype", nb::none())));
}

// Like the other objects cached here, these are never released: the interpreter may be gone by then.
struct NumPy {
  nb::handle module = nb::module_::import_("numpy").release();
  nb::handle array_type = nb::object(module.attr("ndarray")).release();
  nb::handle empty = nb::object(module.attr("empty")).release();
  std::array<nb::handle, spellings.size()> dtypes;

  bool made(nb::handle array) const {
    return PyObject_TypeCheck(array.ptr(), reinterpret_cast<PyTypeObject*>(array_type.ptr())) != 0;
  }

  nb::handle dtype(DType dtype) {
    nb::handle& known = dtypes.at(static_cast<size_t>(dtype));
    if (!known) known = module.attr("dtype")(spelling_of(dtype).numpy).release();
    return known;
  }
};

NumPy& numpy() {
  static NumPy instance;
  return instance;
}

// Null if the array's type has none.
const dlpack::Exchange* exchange_of(nb::handle array) {
  static nb::handle last_type;
  static const dlpack::Exchange* last = nullptr;
  if (array.type().is(last_type)) return last;
  constexpr const char* name = "dlpack_exchange_api";
  const nb::object capsule = nb::getattr(array.type(), "__dlpack_c_exchange_api__", nb::none());
  const auto* found = PyCapsule_IsValid(capsule.ptr(), name) != 0
                          ? static_cast<const dlpack::Exchange*>(PyCapsule_GetPointer(capsule.ptr(), name))
                          : nullptr;
  const bool usable = found != nullptr && found->major == dlpack::major_version && found->view_of_object;
  std::exchange(last_type, array.type().inc_ref()).dec_ref();
  return last = usable ? found : nullptr;
}

Tensor from_view(nb::handle array, const dlpack::View& view) {
  const auto [place, number] = view.device;
  if (place != dlpack::cpu && place != dlpack::cuda_host && (place != dlpack::cuda || number != 0))
    fail("the array is on neither the CPU nor CUDA device 0");
  Tensor tensor = blank_tensor;
  tensor.data = static_cast<std::byte*>(view.data) + view.byte_offset;
  tensor.dtype = find_dtype(array, size_t{view.dtype.bits} * view.dtype.lanes,
                            [&](const Spelling& s) { return s.code == view.dtype.code; });
  tensor.device = place == dlpack::cuda ? Device::cuda : Device::cpu;
  for (int32_t axis = 0; axis < view.ndim; ++axis) {
    tensor.sizes.push_back(view.shape[axis]);
    if (view.strides != nullptr) tensor.strides.push_back(view.strides[axis]);
  }
  if (view.strides == nullptr) tensor.strides = row_major_strides(tensor.sizes);
  if (view.data == nullptr && tensor.count() > 0) fail("the array has a shape, but no memory");
  return tensor;
}

// The buffer protocol is several times quicker than NumPy's __dlpack__.
Tensor from_numpy(nb::handle array, Access access, bool holds_bf16 = false) {
  Py_buffer buffer;
  if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_RECORDS_RO) != 0) {
    const nb::python_error refusal;
    if (text_of(array.attr("dtype")) != "bfloat16") fail("{}", refusal.what());
    return from_numpy(array.attr("view")("int16"), access, true);
  }
  const std::unique_ptr<Py_buffer, void (*)(Py_buffer*)> release(&buffer, PyBuffer_Release);
  if (access == Access::write && buffer.readonly != 0) fail("the array to be written is read-only");
  if (buffer.format[0] == '=') fail("the array is not aligned to its elements");
  const auto matches = [&](const Spelling& s) {
    return buffer.format[0] != 0 && buffer.format[1] == 0 &&
           std::ranges::count(s.buffer_formats, buffer.format[0]) != 0;
  };
  Tensor tensor = blank_tensor;
  tensor.data = buffer.buf;
  tensor.dtype = holds_bf16 ? DType::bf16 : find_dtype(array, 8 * buffer.itemsize, matches);
  for (int axis = 0; axis < buffer.ndim; ++axis) {
    tensor.sizes.push_back(buffer.shape[axis]);
    tensor.strides.push_back(buffer.strides[axis] / buffer.itemsize);
  }
  return tensor;
}

nb::object python_helper(const char* name) { return nb::module_::import_("primcheck._exchange").attr(name); }

Tensor from_capsule(nb::handle array, Access access) {
  nb::object capsule = python_helper("capsule_of")(array, access == Access::write);
  Tensor tensor;
  if (PyCapsule_IsValid(capsule.ptr(), dlpack::Versioned::capsule) != 0) {
    const auto* managed =
        static_cast<dlpack::Versioned*>(PyCapsule_GetPointer(capsule.ptr(), dlpack::Versioned::capsule));
    if (managed->major != dlpack::major_version) fail("DLPack {} is not supported", managed->major);
    if (access == Access::write && (managed->flags & dlpack::read_only) != 0)
      fail("the array to be written is read-only");
    tensor = from_view(array, managed->view);
  } else {
    const void* managed = PyCapsule_GetPointer(capsule.ptr(), dlpack::Legacy::capsule);
    if (managed == nullptr) throw nb::python_error();
    tensor = from_view(array, static_cast<const dlpack::Legacy*>(managed)->view);
  }
  // A capsule that was never consumed frees its tensor.
  tensor.owner = std::make_shared<nb::object>(std::move(capsule));
  return tensor;
}

dlpack::View view_of(Tensor& tensor) {
  return {tensor.data,
          {tensor.device == Device::cpu ? dlpack::cpu : dlpack::cuda, 0},
          static_cast<int32_t>(tensor.sizes.size()),
          {spelling_of(tensor.dtype).code, static_cast<uint8_t>(8 * size_of(tensor.dtype)), 1},
          tensor.sizes.begin(),
          tensor.strides.begin()};
}

template <class Managed>
Managed* manage(const Tensor& source) {
  struct Held {
    Tensor tensor;
    Managed managed{};
  };
  auto* held = new Held{source};
  Tensor& tensor = held->tensor;
  Managed& managed = held->managed;
  if constexpr (std::is_same_v<Managed, dlpack::Versioned>) managed.major = dlpack::major_version;
  managed.context = held;
  managed.deleter = [](Managed* self) { delete static_cast<Held*>(self->context); };
  managed.view = view_of(tensor);
  return &managed;
}

// The description, the sizes, the strides and the elements of a small host array, in one allocation.
dlpack::Versioned* small_array(DType dtype, const Extents& sizes, size_t bytes, Tensor& view) {
  const size_t rank = sizes.size();
  auto* managed = static_cast<dlpack::Versioned*>(
      ::operator new(sizeof(dlpack::Versioned) + 2 * rank * sizeof(int64_t) + line + bytes));
  auto* numbers = reinterpret_cast<int64_t*>(managed + 1);
  auto* elements = reinterpret_cast<std::byte*>(numbers + 2 * rank);
  view.data = elements + -reinterpret_cast<uintptr_t>(elements) % line;
  view.dtype = dtype;
  view.device = Device::cpu;
  view.sizes = sizes;
  view.strides = row_major_strides(sizes);
  new (managed) dlpack::Versioned{.major = dlpack::major_version,
                                  .deleter = [](dlpack::Versioned* self) { ::operator delete(self); },
                                  .view = view_of(view)};
  managed->view.shape = numbers;
  managed->view.strides = numbers + rank;
  for (size_t axis = 0; axis < rank; ++axis) {
    numbers[axis] = sizes[axis];
    numbers[rank + axis] = view.strides[axis];
  }
  return managed;
}

template <class Managed>
nb::object to_capsule(const Tensor& tensor) {
  return nb::steal(PyCapsule_New(manage<Managed>(tensor), Managed::capsule, [](PyObject* capsule) {
    // A consumer renames the capsule, and calls the deleter itself.
    if (PyCapsule_IsValid(capsule, Managed::capsule) == 0) return;
    auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule, Managed::capsule));
    managed->deleter(managed);
  }));
}

nb::bytes bytes_of(const Tensor& tensor) {
  if (tensor.device != Device::cpu) fail("only a buffer on the CPU has bytes");
  const std::span<std::byte> bytes = footprint(tensor);
  return nb::bytes(bytes.data(), bytes.size());
}

void overwrite(const Tensor& tensor, const nb::bytes& bytes) {
  const std::span<std::byte> place = footprint(tensor);
  if (tensor.device != Device::cpu || place.size() != bytes.size()) fail("the bytes do not fit the buffer");
  std::memcpy(place.data(), bytes.data(), bytes.size());
}

// The strides and the place within a cache line survive, since they are part of what is being tried.
void restore(Tensor* tensor, const nb::tuple& state) {
  const auto bytes = nb::cast<nb::bytes>(state[4]);
  const std::shared_ptr<void> memory = allocate_host(bytes.size() + line);
  new (tensor) Tensor{static_cast<std::byte*>(memory.get()) + nb::cast<size_t>(state[3]) % line,
                      parse_dtype(nb::cast<std::string>(state[0])),
                      Device::cpu,
                      extents_of(nb::cast<std::vector<int64_t>>(state[1])),
                      extents_of(nb::cast<std::vector<int64_t>>(state[2])),
                      memory};
  overwrite(*tensor, bytes);
}

}  // namespace

bool is_array(nb::handle object) {
  PyObject* raw = object.ptr();
  if (PyLong_Check(raw) || PyFloat_CheckExact(raw) || PyUnicode_Check(raw) || PyTuple_Check(raw) ||
      PyList_Check(raw) || PyType_Check(raw) || object.is_none()) {
    return false;
  }
  return numpy().made(object) || exchange_of(object) != nullptr || nb::hasattr(object, "__dlpack__");
}

Tensor borrow(nb::handle array, Access access) {
  if (numpy().made(array)) return from_numpy(array, access);
  if (const dlpack::Exchange* exchange = exchange_of(array)) {
    dlpack::View view;
    if (exchange->view_of_object(array.ptr(), &view) != 0) throw nb::python_error();
    // On a GPU it is __dlpack__ that orders the producer's stream before ours.
    if (view.device.device_type == dlpack::cpu) return from_view(array, view);
  }
  return from_capsule(array, access);
}

nb::object new_array(nb::handle like, DType dtype, const Extents& sizes, Device device, Tensor& view) {
  if (!like || numpy().made(like)) {
    nb::object array = numpy().empty(tuple_of(sizes), numpy().dtype(dtype));
    view = from_numpy(array, Access::write);
    return array;
  }
  const dlpack::Exchange* exchange = exchange_of(like);
  const size_t bytes = byte_count(dtype, sizes);
  const bool small = exchange != nullptr && device == Device::cpu && bytes <= size_t{1} << 16;
  if (!small) view = eager::empty(dtype, sizes, device);
  if (exchange == nullptr) return nb::cast(view, nb::rv_policy::copy);
  void* array = nullptr;
  if (exchange->to_object(small ? small_array(dtype, sizes, bytes, view) : manage<dlpack::Versioned>(view),
                          &array) != 0)
    throw nb::python_error();
  return nb::steal(static_cast<PyObject*>(array));
}

nb::object as_type_of(nb::handle like, nb::object array) {
  if (!like || numpy().made(like) || exchange_of(like) != nullptr) return array;
  return python_helper("array_like")(like, array);
}

std::string text_of(nb::handle object) {
  return nb::cast<nb::bytes>(nb::str(object).attr("encode")("utf-8", "replace")).c_str();
}

Extents extents_of(const std::vector<int64_t>& sizes) {
  Extents extents;
  for (const int64_t size : sizes) {
    if (size < 0) fail("a size cannot be {}", size);
    extents.push_back(size);
  }
  return extents;
}

nb::tuple tuple_of(const Extents& sizes) {
  auto tuple = nb::steal<nb::tuple>(PyTuple_New(std::ssize(sizes)));
  for (size_t axis = 0; axis < sizes.size(); ++axis)
    PyTuple_SET_ITEM(tuple.ptr(), static_cast<Py_ssize_t>(axis), PyLong_FromLongLong(sizes[axis]));
  return tuple;
}

void bind_arrays(nb::module_& module) {
  numpy();
  module.def("dtype_name", [](const std::string& name) { return spelling_of(parse_dtype(name)).numpy; });
  module.def("type_of", [](nb::handle array) {
    const Tensor tensor = borrow(array);
    return nb::make_tuple(spelling_of(tensor.dtype).numpy, tuple_of(tensor.sizes));
  });
  nb::class_<Tensor>(module, "Buffer")
      .def_static("copy_of",
                  [](nb::handle array) {
                    const Tensor source = borrow(array);
                    Tensor copy = eager::empty(source.dtype, source.sizes, source.device);
                    copy_elements(source, copy);
                    return copy;
                  })
      .def_prop_ro("dtype", [](const Tensor& tensor) { return spelling_of(tensor.dtype).numpy; })
      .def_prop_ro("shape", [](const Tensor& tensor) { return tuple_of(tensor.sizes); })
      .def_prop_ro("strides", [](const Tensor& tensor) { return tuple_of(tensor.strides); })
      .def("storage",
           [](const Tensor& tensor) {
             const std::span<std::byte> bytes = footprint(tensor);
             Tensor flat = Tensor::view(bytes.data(), DType::u8, {std::ssize(bytes)}, tensor.device);
             flat.owner = tensor.owner;
             return flat;
           })

      .def("__getstate__",
           [](const Tensor& tensor) {
             return nb::make_tuple(name_of(tensor.dtype), tuple_of(tensor.sizes), tuple_of(tensor.strides),
                                   reinterpret_cast<uintptr_t>(tensor.data) % line, bytes_of(tensor));
           })
      .def("__setstate__", restore)
      .def("__dlpack_device__",
           [](const Tensor& tensor) {
             return nb::make_tuple(int{tensor.device == Device::cpu ? dlpack::cpu : dlpack::cuda}, 0);
           })
      .def("__dlpack__", [](const Tensor& tensor, const nb::kwargs& options) {
        const nb::object most = options.attr("get")("max_version");
        const bool versioned = !most.is_none() && nb::cast<int>(most[0]) >= 1;
        return versioned ? to_capsule<dlpack::Versioned>(tensor) : to_capsule<dlpack::Legacy>(tensor);
      });
}

}  // namespace prim::python
