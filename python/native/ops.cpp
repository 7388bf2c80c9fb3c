// These are plain C API functions: on a thousand elements, a binding layer would cost more than the kernel.
#include "ops.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <deque>

#include "prim/kernels/kernel.h"
#include "prim/vjp/derivatives.h"
#include "symbolic.h"

namespace prim::python {
namespace {

constexpr size_t most_inputs = 3;
// Below this, handing over the GIL takes a noticeable share of the call.
constexpr int64_t elements_to_release_gil = 1 << 15;

struct Function {
  const Op& op;
  bool in_place;
  std::string name;
  std::string doc;
  Kernel kernel;  // on the CPU, if the result has the first input's type
  std::array<Attributes, float_dtypes.size()> defaults;
  PyMethodDef definition;
};

struct Arguments {
  std::array<PyObject*, most_inputs> inputs{};
  Attributes attributes;
  PyObject* out = nullptr;
};

template <class... Args>
[[noreturn]] void misuse(fmt::format_string<Args...> format, Args&&... args) {
  throw nb::type_error(fmt::format(format, std::forward<Args>(args)...).c_str());
}

Arguments parse(const Function& function, PyObject* const* given, size_t positional, PyObject* keywords) {
  const Op& op = function.op;
  const size_t inputs = op.inputs.size();
  if (positional > inputs + op.attributes.size())
    misuse("{}: takes at most {} arguments, but got {}", function.name, inputs + op.attributes.size(),
           positional);
  Arguments arguments;
  const auto set = [&](const AttributeSpec& spec, PyObject* value) {
    if (arguments.attributes.find(spec.name) != nullptr)
      misuse("{}: {} is given twice", function.name, spec.name);
    if (value != Py_None) arguments.attributes.set(spec.name, attribute_from(op, spec, value));
  };
  std::copy_n(given, std::min(positional, inputs), arguments.inputs.begin());
  for (size_t i = inputs; i < positional; ++i) set(op.attributes[i - inputs], given[i]);
  for (Py_ssize_t i = 0; keywords != nullptr && i < PyTuple_GET_SIZE(keywords); ++i) {
    const auto name = nb::cast<std::string>(nb::handle(PyTuple_GET_ITEM(keywords, i)));
    PyObject* value = given[positional + i];
    if (name == "out" && !function.in_place) {
      arguments.out = value == Py_None ? nullptr : value;
    } else if (const auto input = std::ranges::find(op.inputs, name, &Input::name);
               input != op.inputs.end()) {
      if (std::exchange(arguments.inputs.at(input - op.inputs.begin()), value) != nullptr)
        misuse("{}: {} is given twice", function.name, name);
    } else {
      set(attribute_spec(op, name), value);
    }
  }
  for (size_t i = 0; i < inputs; ++i) {
    if (arguments.inputs[i] == nullptr) misuse("{}: {} is missing", function.name, op.inputs[i].name);
  }
  if (function.in_place) arguments.out = arguments.inputs[0];
  return arguments;
}

bool is_number(PyObject* object) { return PyFloat_Check(object) || PyLong_Check(object); }

bool fits_kernel(const Op& op, std::span<const Tensor> inputs) {
  const Tensor& x = inputs[0];
  if (!is_float(x.dtype) || (op.form == Form::rowwise && x.sizes.empty())) return false;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Tensor& input = inputs[i];
    if (input.dtype != x.dtype || input.device != Device::cpu) return false;
    if (i > 0 && input.sizes != (op.inputs[i].per_column ? Extents{x.sizes.back()} : x.sizes)) return false;
  }
  return true;
}

// A kernel may write over the very view that it reads, but over no other part of an input.
bool clashes(const Op& op, const Tensor& out, std::span<const Tensor> inputs) {
  const std::span<std::byte> written = footprint(out);
  return std::ranges::any_of(inputs, [&](const Tensor& input) {
    const std::span<std::byte> read = footprint(input);
    const bool same = op.form != Form::general && input.data == out.data && input.dtype == out.dtype &&
                      input.sizes == out.sizes && input.strides == out.strides;
    return !same && read.data() < written.data() + written.size() &&
           written.data() < read.data() + read.size();
  });
}

// Finds the result a place, and has `compute` fill it.
nb::object deliver(const Function& function, const Arguments& arguments, nb::handle like,
                   std::span<const Tensor> inputs, DType dtype, const Extents& sizes, const auto& compute) {
  const Device device = inputs[0].device;
  Tensor out;
  if (arguments.out != nullptr) {
    out = borrow(arguments.out, Access::write);
    if (out.dtype != dtype || out.sizes != sizes || out.device != device) {
      fail("{}: the result is {} {} on {}, but the array to hold it is {} {} on {}", function.name,
           name_of(dtype), to_string(sizes), name_of(device), name_of(out.dtype), to_string(out.sizes),
           name_of(out.device));
    }
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
      if (out.strides[axis] == 0 && sizes[axis] > 1 && out.count() > 0)
        fail("{}: the array to be written repeats its elements", function.name);
    }
    if (!clashes(function.op, out, inputs)) {
      compute(out);
      return nb::borrow(arguments.out);
    }
  }
  Tensor fresh;
  nb::object result = new_array(like, dtype, sizes, device, fresh);
  compute(fresh);
  if (arguments.out == nullptr) return as_type_of(like, std::move(result));
  copy_elements(fresh, out);
  return nb::borrow(arguments.out);
}

nb::object by_kernel(const Function& function, const Arguments& arguments, std::span<const Tensor> inputs) {
  const Tensor& x = inputs[0];
  Attributes completed;
  if (!arguments.attributes.empty())
    completed = complete_attributes(function.op, arguments.attributes, x.dtype);
  const Attributes& attributes =
      completed.empty() ? function.defaults[static_cast<size_t>(x.dtype)] : completed;
  return deliver(function, arguments, arguments.inputs[0], inputs, x.dtype, x.sizes, [&](const Tensor& out) {
    std::optional<nb::gil_scoped_release> unlocked;
    if (x.count() >= elements_to_release_gil) unlocked.emplace();
    function.kernel({inputs, {&out, 1}, attributes});
  });
}

// For numbers, broadcasts, mixed dtypes, GPUs, and ops that have no kernel of their own.
nb::object by_graph(const Function& function, const Arguments& arguments, std::span<const Tensor> arrays) {
  const Op& op = function.op;
  Builder builder(builtin_catalogue());
  std::vector<Operand> operands;
  nb::handle like;
  for (size_t i = 0, next = 0; i < op.inputs.size(); ++i) {
    if (is_number(arguments.inputs[i])) {
      operands.emplace_back(nb::cast<double>(nb::handle(arguments.inputs[i])));
      continue;
    }
    if (!like) like = arguments.inputs[i];
    const Tensor& array = arrays[next++];
    operands.emplace_back(builder.input(op.inputs[i].name, {array.dtype, Shape::of(array.sizes)}));
  }
  const Value result = apply(op, operands, arguments.attributes);
  const auto [dtype, shape] = result.type();
  const Graph graph = std::move(builder).finish({&result, 1});
  return deliver(function, arguments, like, arrays, dtype, shape.evaluate({}),
                 [&](const Tensor& out) { run_graph(graph, arrays, {&out, 1}); });
}

nb::object invoke(const Function& function, const Arguments& arguments) {
  const std::span<PyObject* const> given(arguments.inputs.data(), function.op.inputs.size());
  static const auto* const symbol_type = reinterpret_cast<PyTypeObject*>(nb::type<Symbol>().ptr());
  if (std::ranges::any_of(given, [](PyObject* input) { return Py_TYPE(input) == symbol_type; })) {
    if (arguments.out != nullptr) fail("{}: a symbolic value cannot be written in place", function.name);
    return apply_to_symbols(function.op, given, arguments.attributes);
  }
  std::array<Tensor, most_inputs> borrowed;
  size_t count = 0;
  for (PyObject* input : given) {
    if (!is_number(input)) borrowed[count++] = borrow(input);
  }
  const std::span<const Tensor> arrays(borrowed.data(), count);
  const bool direct = function.kernel != nullptr && count == given.size() && fits_kernel(function.op, arrays);
  return direct ? by_kernel(function, arguments, arrays) : by_graph(function, arguments, arrays);
}

// Borrowed from the module.
PyObject* error_type = nullptr;

PyObject* enter(PyObject* self, PyObject* const* given, Py_ssize_t positional, PyObject* keywords) {
  try {
    const auto& function = *static_cast<const Function*>(PyCapsule_GetPointer(self, nullptr));
    return invoke(function, parse(function, given, positional, keywords)).release().ptr();
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const nb::builtin_exception& error) {
    PyErr_SetString(PyExc_TypeError, error.what());
  } catch (const Error& error) {
    PyErr_SetString(error_type, error.what());
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
  return nullptr;
}

nb::object make_function(const std::string& op_name, const std::string& name, bool in_place,
                         const std::string& doc) {
  // Never destroyed: Python's function objects point into it.
  static auto* const functions = new std::deque<Function>;
  const Op& op = builtin_catalogue().at(op_name);
  if (op.inputs.empty() || op.inputs.size() > most_inputs) fail("{} cannot be called on arrays", op.name);
  Function& function = functions->emplace_back(op, in_place, name, doc);
  if (op.runs_in_place()) function.kernel = find_kernel(op.name, Device::cpu);
  for (const DType dtype : float_dtypes) {
    if (function.kernel)
      function.defaults.at(static_cast<size_t>(dtype)) = complete_attributes(op, {}, dtype);
  }
  function.definition = {function.name.c_str(),
                         reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(enter)),
                         METH_FASTCALL | METH_KEYWORDS, function.doc.c_str()};
  const nb::object self = nb::steal(PyCapsule_New(&function, nullptr, nullptr));
  return nb::steal(PyCFunction_NewEx(&function.definition, self.ptr(), nb::str("primcheck.ops").ptr()));
}

// None for one that depends on the dtype.
nb::object default_of(const AttributeSpec& spec) {
  if (spec.fallback_for != nullptr) return nb::none();
  return std::visit(
      [&]<class T>(const T& value) -> nb::object {
        if constexpr (std::is_same_v<T, Shape>) {
          return tuple_of(value.evaluate({}));
        } else if constexpr (std::is_same_v<T, std::vector<int64_t>>) {
          return nb::tuple(nb::cast(value));
        } else if constexpr (std::is_same_v<T, DType>) {
          return nb::cast(to_string(spec.fallback));
        } else if constexpr (std::is_same_v<T, Real>) {
          return nb::cast(value.to_double());
        } else {
          return nb::cast(value);
        }
      },
      spec.fallback);
}

nb::dict declaration_of(const Op& op) {
  nb::list inputs;
  for (const Input& input : op.inputs) inputs.append(input.name);
  nb::dict attributes;
  for (const AttributeSpec& spec : op.attributes) attributes[spec.name.c_str()] = default_of(spec);
  nb::dict declared;
  declared["name"] = op.name;
  declared["aliases"] = op.aliases;
  declared["summary"] = op.summary;
  declared["form"] = std::array{"elementwise", "rowwise", "general"}.at(static_cast<size_t>(op.form));
  declared["inputs"] = inputs;
  declared["attributes"] = attributes;
  declared["in_place"] = !op.inputs.empty() && op.runs_in_place();
  return declared;
}

}  // namespace

void bind_ops(nb::module_& module) {
  error_type = nb::object(module.attr("Error")).ptr();
  module.def("function", make_function);
  module.def("declaration",
             [](const std::string& name) { return declaration_of(builtin_catalogue().at(name)); });
  module.def("declarations", [] {
    nb::list all;
    for (const Op* op : builtin_catalogue().listed()) all.append(declaration_of(*op));
    return all;
  });
}

}  // namespace prim::python
