#include "targets_backends.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "prim/bench/bench.h"
#include "prim/checker/builtin.h"
#include "prim/checker/conformance.h"
#include "prim/checker/report/json.h"
#include "prim/checker/user/backend.h"
#include "prim/checker/user/host.h"
#include "prim/vjp/derivatives.h"

namespace prim::python {
namespace {

using Words = std::vector<std::string>;

// The checker makes a finding of any exception, so Ctrl-C and sys.exit wait here for the next report of
// progress.
using Interruption = std::shared_ptr<std::exception_ptr>;

template <class Work>
auto in_python(const Interruption& interruption, Work work) {
  const nb::gil_scoped_acquire locked;
  if (*interruption) throw Error("interrupted");
  try {
    return work();
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) *interruption = std::current_exception();
    fail("{}: {}", text_of(error.type().attr("__name__")), text_of(error.value()));
  }
}

class PythonExecutable final : public Executable {
 public:
  PythonExecutable(nb::object function, Interruption interruption)
      : function_(hold(std::move(function))), interruption_(std::move(interruption)) {}

  // The function may keep or change its inputs, so it gets copies.
  void run(std::span<const Tensor> inputs, std::span<const Tensor> outputs) override {
    in_python(interruption_, [&] {
      std::vector<Tensor> copies;
      for (const Tensor& input : inputs)
        copy_elements(input, copies.emplace_back(Tensor::empty(input.dtype, input.sizes)));
      const nb::list results((*function_)(copies));
      if (results.size() != outputs.size())
        fail("it gives {} results, but must give {}", results.size(), outputs.size());
      for (size_t i = 0; i < outputs.size(); ++i) {
        const nb::object result = results[i];
        const Tensor got = borrow(result);
        const auto type_of = [](const Tensor& tensor) {
          return TensorType{tensor.dtype, Shape::of(tensor.sizes)};
        };
        if (type_of(got) != type_of(outputs[i]) || got.device != Device::cpu)
          fail("result {} is {} on {}, but must be {} on cpu", i, to_string(type_of(got)),
               name_of(got.device), to_string(type_of(outputs[i])));
        copy_result(got, outputs[i]);
      }
    });
  }

 private:
  // Frameworks make the NaN of all ones, by which the checker knows an output that was left unwritten.
  static void copy_result(const Tensor& got, const Tensor& output) {
    copy_elements(got, output);
    if (!is_float(output.dtype)) return;
    constexpr uint64_t ones = ~uint64_t{0};
    for_each_offset(output.sizes, output.strides, [&](int64_t offset) {
      if (std::memcmp(output.address(offset), &ones, size_of(output.dtype)) == 0)
        store_element(output.dtype, output.address(offset), std::numeric_limits<double>::quiet_NaN());
    });
  }

  std::shared_ptr<nb::object> function_;
  Interruption interruption_;
};

class PythonBackend final : public Backend {
 public:
  PythonBackend(Target target, nb::object compile, Interruption interruption)
      : target_(std::move(target)),
        compile_(hold(std::move(compile))),
        interruption_(std::move(interruption)) {}

  Device device() const override { return Device::cpu; }
  Target target() const override { return target_; }
  std::unique_ptr<Executable> compile(Graph graph) const override {
    return in_python(interruption_, [&] {
      return std::make_unique<PythonExecutable>((*compile_)(std::move(graph)), interruption_);
    });
  }

 private:
  Target target_;
  std::shared_ptr<nb::object> compile_;
  Interruption interruption_;
};

class Trial {
 public:
  // `compile` takes a graph, and gives a function from a list of buffers to a list of arrays. None stands for
  // the project's own kernels.
  Trial(const Target& target, const nb::object& compile)
      : backend_{compile.is_none()
                     ? simulated_subject(builtin_catalogue(), target, Device::cpu)
                     : backend_subject(builtin_catalogue(), target.name,
                                       std::make_shared<PythonBackend>(target, compile, interruption_)),
                 target} {
    if (compile.is_none()) return;
    backend_.subject.abilities.strides = false;
    backend_.subject.piece_length = 1 << 16;
  }

  Trial(const std::string& library, const Words& host, double timeout)
      : backend_(outside_backend(builtin_catalogue(), {.path = library, .timeout = timeout, .host = host})) {}

  const Target& target() const { return backend_.target; }

  std::string check(const Words& ops, const Words& dtypes, const Words& attributes, const Words& shapes,
                    const Words& assume, std::optional<int> grad, uint64_t seed, bool strict, bool quick,
                    bool smoke) const {
    auto options = cases<CheckOptions>(ops, dtypes, attributes, shapes);
    options.assume = assume;
    options.grad = grad;
    options.seed = seed;
    options.strict = strict;
    options.quick = quick;
    options.smoke = smoke;
    return unlocked([&] {
      return to_json(check_backend(builtin_catalogue(), backend_.subject, backend_.target, options));
    });
  }

  std::string bench(const Words& ops, const Words& dtypes, const Words& attributes,
                    const Words& shapes) const {
    std::vector<Subject> subjects = builtin_subjects(builtin_catalogue(), backend_.subject.device);
    subjects.insert(subjects.begin(), backend_.subject);
    const auto options = cases<BenchOptions>(ops, dtypes, attributes, shapes);
    return unlocked([&] { return to_json(prim::bench(builtin_catalogue(), subjects, options)); });
  }

 private:
  template <class Options>
  Options cases(const Words& ops, const Words& dtypes, const Words& attributes, const Words& shapes) const {
    Options options{.ops = ops, .attributes = attributes};
    for (const std::string& dtype : dtypes) options.dtypes.push_back(parse_dtype(dtype));
    for (const std::string& shape : shapes) options.shapes.push_back(parse_extents(shape));
    options.progress = [this](const std::string& /*op*/, double /*done*/) { stop_if_asked(); };
    return options;
  }

  void stop_if_asked() const {
    const nb::gil_scoped_acquire locked;
    if (*interruption_) std::rethrow_exception(std::exchange(*interruption_, nullptr));
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }

  template <class Work>
  std::string unlocked(Work work) const {
    const nb::gil_scoped_release released;
    try {
      std::string report = work();
      stop_if_asked();
      return report;
    } catch (const Error&) {
      stop_if_asked();
      throw;
    }
  }

  Interruption interruption_ = std::make_shared<std::exception_ptr>();
  OutsideBackend backend_;
};

}  // namespace

std::shared_ptr<nb::object> hold(nb::object object) {
  return {new nb::object(std::move(object)), [](nb::object* held) {
            const nb::gil_scoped_acquire locked;
            delete held;
          }};
}

void bind_backends(nb::module_& module) {
  nb::class_<Trial>(module, "BackendTrial")
      .def(nb::init<const Target&, const nb::object&>(), nb::arg(), nb::arg().none())
      .def(nb::init<const std::string&, const Words&, double>())
      .def_prop_ro("target", &Trial::target)
      .def("check", &Trial::check, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
           nb::arg(), nb::arg(), nb::arg(), nb::arg())
      .def("bench", &Trial::bench);
  module.def("host_library", host_kernel);
}

}  // namespace prim::python
