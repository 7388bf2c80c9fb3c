// These are plain C API functions: on a thousand elements, a binding layer would cost more than the kernel.
#include "ops.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "ops_arguments.h"
#include "ops_autograd.h"
#include "ops_declarations.h"
#include "prim/backends/eager/function.h"
#include "prim/kernels/device.h"
#include "prim/vjp/derivatives.h"
#include "symbolic.h"

namespace prim::python {
namespace {

using eager::Program;

// Below this, handing over the GIL takes a noticeable share of the call.
constexpr int64_t elements_to_release_gil = 1 << 15;

struct Binding {
  const eager::Function& function;
  bool in_place;
  std::string name;
  std::string doc;
  PyMethodDef definition;
  // A call takes these while it runs and then puts them back, under the GIL, which costs less than a lock, a
  // count of owners or an allocation.
  mutable std::shared_ptr<const Program> plain;  // of the latest call that had arrays alone
  mutable std::vector<Tensor> spare;
};

void perform(const Program& program, std::span<const Tensor> inputs, std::span<const Tensor> outputs,
             bool outputs_are_new) {
  const auto is_large = [](const Tensor& tensor) { return tensor.count() >= elements_to_release_gil; };
  std::optional<nb::gil_scoped_release> unlocked;
  if (std::ranges::any_of(inputs, is_large) || std::ranges::any_of(outputs, is_large)) unlocked.emplace();
  outputs_are_new ? program.run(inputs, outputs) : program.run_into(inputs, outputs);
  if (program.device() != Device::cpu) synchronize(program.device());
}

nb::object only_result(const Program& program, std::span<const Tensor> inputs, nb::handle like) {
  Tensor output = blank_tensor;
  nb::object array =
      new_array(like, program.results()[0].dtype, program.results()[0].sizes, program.device(), output);
  perform(program, inputs, {&output, 1}, true);
  return as_type_of(like, std::move(array));
}

nb::tuple all_results(const Program& program, std::span<const Tensor> inputs, nb::handle like) {
  std::vector<Tensor> outputs;
  std::vector<nb::object> arrays;
  for (const auto& [dtype, sizes] : program.results())
    arrays.push_back(new_array(like, dtype, sizes, program.device(), outputs.emplace_back()));
  perform(program, inputs, outputs, true);
  nb::list results;
  for (nb::object& array : arrays) results.append(as_type_of(like, std::move(array)));
  return nb::tuple(results);
}

bool gives_tuple(const eager::Function& function, size_t results) {
  return results != 1 || (function.op().form == Form::general && function.gives_list());
}

nb::object call_on_symbols(const Binding& binding, const Arguments& arguments) {
  const Op& op = binding.function.op();
  if (arguments.out != nullptr || binding.in_place)
    fail("{}: a symbolic value cannot be written in place", binding.name);
  std::shared_ptr<Builder> builder;
  std::vector<Operand> operands;
  std::vector<eager::Number> numbers;
  for (PyObject* const object : arguments.operands) {
    const nb::handle operand = object;
    if (double number = 0; is_symbol(operand)) {
      const auto& symbol = nb::cast<const Symbol&>(operand);
      if (!builder) builder = symbol.builder;
      if (symbol.builder != builder) fail("{}: a symbolic value belongs to another trace", op.name);
      operands.emplace_back(symbol.value);
    } else if (operand.is_none()) {
      numbers.push_back({operands.size(), binding.function.stand_in(operands.size())});
      operands.emplace_back(numbers.back().value);
    } else if (!is_array(operand) && nb::try_cast(operand, number)) {
      numbers.push_back({operands.size(), number, PyIndex_Check(object) != 0});
      operands.emplace_back(number);
    } else {
      fail("{}: a symbolic value cannot be mixed with a {}; make that an argument of the traced function",
           op.name, nb::inst_name(operand).c_str());
    }
  }
  nb::list results;
  for (const Value value :
       binding.function.trace(*builder, std::move(operands), numbers, arguments.attributes))
    results.append(Symbol{builder, value});
  return gives_tuple(binding.function, results.size()) ? nb::object(nb::tuple(results)) : results[0];
}

class ArrayCall {
 public:
  ArrayCall(const Binding& binding, const Arguments& arguments)
      : binding_(binding), arguments_(arguments), tensors_(std::move(binding.spare)) {
    std::vector<eager::Number> numbers;
    tensors_.reserve(arguments.operands.size());
    for (size_t place = 0; place < arguments.operands.size(); ++place) {
      PyObject* operand = arguments.operands[place];
      if (operand == Py_None) {
        numbers.push_back({place, binding.function.stand_in(place)});
      } else if (is_number(operand)) {
        numbers.push_back({place, number_from(operand), PyLong_Check(operand) != 0});
      } else {
        tensors_.push_back(borrowed(operand, binding.in_place && place == 0 ? Access::write : Access::read));
        arrays_.push_back(operand);
        recorded_ = recorded_ || is_recorded(operand);
      }
    }
    plain_ = numbers.empty() && arguments.attributes.empty();
    program_ = plain_ && binding.plain && binding.plain->takes(tensors_)
                   ? std::move(binding.plain)
                   : binding.function.program(tensors_, numbers, arguments.attributes, binding.in_place);
  }

  ArrayCall(const ArrayCall&) = delete;
  ArrayCall& operator=(const ArrayCall&) = delete;

  ~ArrayCall() {
    tensors_.clear();
    binding_.spare = std::move(tensors_);
    if (plain_) binding_.plain = std::move(program_);
  }

  nb::object run() const {
    if (binding_.in_place) return in_place();
    if (arguments_.out != nullptr) return into_out();
    const bool several = gives_tuple(binding_.function, program_->results().size());
    if (recorded_) {
      const nb::object results = through_autograd("call");
      return several ? results : results[0];
    }
    const nb::handle like = arrays_.size() > 0 ? arrays_[0] : nullptr;
    return several ? all_results(*program_, tensors_, like) : only_result(*program_, tensors_, like);
  }

 private:
  Tensor borrowed(nb::handle array, Access access) const {
    return eager::in_name_of(binding_.name, [&] { return borrow(array, access); });
  }

  double number_from(PyObject* object) const {
    if (PyFloat_Check(object)) return PyFloat_AS_DOUBLE(object);
    const double number = PyLong_AsDouble(object);
    if (PyErr_Occurred() != nullptr) throw nb::python_error();
    if (std::abs(number) >= 0x1p53 && std::ranges::none_of(arguments_.operands, [&](PyObject* other) {
          return is_array(other) && is_float(borrowed(other, Access::read).dtype);
        })) {
      fail("{}: an integer of 2^53 or more would be rounded; give it as an array", binding_.name);
    }
    return number;
  }

  nb::object through_autograd(const char* helper) const {
    nb::list arrays;
    for (PyObject* array : arrays_) arrays.append(nb::handle(array));
    return autograd_helper(helper)(Handle{program_}, arrays);
  }

  nb::object in_place() const {
    program_->require_overwritable(tensors_);
    if (recorded_) return through_autograd("call_in_place");
    before_write(binding_.name, arrays_[0]);
    perform(*program_, tensors_, std::span(tensors_).first(1), false);
    after_write(arrays_[0]);
    return nb::borrow(arrays_[0]);
  }

  nb::object into_out() const {
    if (recorded_) fail("{}: an input needs a gradient, which would not flow through out=", binding_.name);
    const std::span targets =
        is_sequence(arguments_.out) ? items_of(arguments_.out) : std::span(&arguments_.out, 1);
    std::vector<Tensor> outputs;
    outputs.reserve(targets.size());
    for (PyObject* target : targets) {
      outputs.push_back(borrowed(target, Access::write));
      before_write(binding_.name, target);
    }
    perform(*program_, tensors_, outputs, false);
    for (PyObject* target : targets) after_write(target);
    return nb::borrow(arguments_.out);
  }

  const Binding& binding_;
  const Arguments& arguments_;
  fmt::basic_memory_buffer<PyObject*, 8> arrays_;
  std::vector<Tensor> tensors_;
  bool recorded_ = false;
  bool plain_ = false;
  std::shared_ptr<const Program> program_;
};

// Borrowed from the module.
PyObject* error_type = nullptr;

PyObject* enter(PyObject* self, PyObject* const* given, Py_ssize_t positional, PyObject* keywords) {
  try {
    const auto& binding = *static_cast<const Binding*>(PyCapsule_GetPointer(self, nullptr));
    const Arguments arguments(binding.function.op(), binding.name, !binding.in_place,
                              {given, static_cast<size_t>(positional)}, keywords);
    const bool symbolic = std::ranges::any_of(arguments.operands, is_symbol);
    return (symbolic ? call_on_symbols(binding, arguments) : ArrayCall(binding, arguments).run())
        .release()
        .ptr();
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

nb::object make_function(const eager::Function& function, const std::string& name, bool in_place,
                         const std::string& doc) {
  // Never destroyed: Python's function objects point into it.
  static auto* const bindings = new std::deque<Binding>;
  Binding& binding = bindings->emplace_back(function, in_place, name, doc);
  binding.definition = {binding.name.c_str(),
                        reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(enter)),
                        METH_FASTCALL | METH_KEYWORDS, binding.doc.c_str()};
  const nb::object self = nb::steal(PyCapsule_New(&binding, nullptr, nullptr));
  return nb::steal(PyCFunction_NewEx(&binding.definition, self.ptr(), nb::str("primcheck.ops").ptr()));
}

void bind_program(nb::module_& module) {
  nb::class_<Handle>(module, "Program")
      .def_prop_ro("name", [](const Handle& self) { return self.program->name(); })
      .def_prop_ro("float_results",
                   [](const Handle& self) {
                     std::vector<bool> floats;
                     for (const auto& result : self.program->results())
                       floats.push_back(is_float(result.dtype));
                     return floats;
                   })
      .def("__call__",
           [](const Handle& self, const nb::args& arrays) {
             std::vector<Tensor> inputs;
             for (const nb::handle array : arrays) inputs.push_back(borrow(array));
             if (!self.program->takes(inputs))
               fail("{}: an operand's type or device has changed", self.program->name());
             return all_results(*self.program, inputs, inputs.empty() ? nb::handle() : arrays[0]);
           })
      .def("pullback",
           [](const Handle& self, const std::vector<bool>& wanted, const std::vector<bool>& given) {
             const auto& [reads, program] = self.program->pullback(wanted, given);
             return nb::make_tuple(reads, Handle{program});
           });
}

}  // namespace

void bind_ops(nb::module_& module) {
  error_type = nb::object(module.attr("Error")).ptr();
  module.def("function",
             [](const std::string& op, const std::string& name, bool in_place, const std::string& doc) {
               return make_function(eager::function(op), name, in_place, doc);
             });
  module.def("primitive", [](const std::string& name) {
    static auto* const plain = new std::deque<eager::Function>;
    const Catalogue& catalogue = builtin_catalogue();
    return make_function(
        plain->emplace_back(catalogue, catalogue.at(name), eager::Function::Signature::declared), name, false,
        "");
  });
  bind_program(module);
  bind_declarations(module);
}

}  // namespace prim::python
