#include "subject.h"

#include <nanobind/stl/string.h>

#include "guards.h"
#include "prim/checker/run/runner.h"
#include "prim/ir/shape.h"
#include "prim/ir/text.h"

namespace prim::python {
namespace {

// Borrowed from the module.
PyObject* crashed = nullptr;
PyObject* hung = nullptr;

// The function may keep what it is given, so each buffer has a share in its memory.
nb::list lend(std::span<const Tensor> tensors, const std::shared_ptr<void>& owner = {}) {
  nb::list buffers;
  for (Tensor tensor : tensors) {
    if (owner) tensor.owner = owner;
    buffers.append(std::move(tensor));
  }
  return buffers;
}

std::string type_text(const Tensor& tensor) {
  return to_string(TensorType{tensor.dtype, Shape::of(tensor.sizes)});
}

// The checker fills outputs with a NaN of all ones to find those left unwritten, and frameworks make that
// very NaN too. A Python function allocates its results itself, so it cannot have left ours unwritten.
template <class Bits>
void tell_nans_from_junk(const Tensor& output) {
  if (!is_float(output.dtype) || size_of(output.dtype) != sizeof(Bits)) return;
  auto* elements = static_cast<Bits*>(output.data);
  for_each_offset(output.sizes, output.strides, [&](int64_t offset) {
    if (elements[offset] == -1) elements[offset] = std::numeric_limits<Bits>::max();
  });
}

void collect(const nb::list& results, const Call& call) {
  const char* kind = call.order == 0 ? "result" : "gradient";
  if (results.size() != call.outputs.size())
    fail("it gives {} {}s, but must give {}", results.size(), kind, call.outputs.size());
  for (size_t i = 0; i < results.size(); ++i) {
    const Tensor got = borrow(results[i]);
    const Tensor& wanted = call.outputs[i];
    if (got.dtype != wanted.dtype || got.sizes != wanted.sizes) {
      fail("{}{} has the wrong {}: it is {}, but must be {}", results.size() == 1 ? "the " : "",
           results.size() == 1 ? kind : fmt::format("{} {}", kind, i),
           got.dtype != wanted.dtype ? "dtype" : "shape", type_text(got), type_text(wanted));
    }
    copy_elements(got, wanted);
    tell_nans_from_junk<int16_t>(wanted);
    tell_nans_from_junk<int32_t>(wanted);
    tell_nans_from_junk<int64_t>(wanted);
  }
}

class PythonRunner final : public Runner {
 public:
  explicit PythonRunner(nb::handle adapter) : adapter_(adapter) {
    const nb::gil_scoped_acquire locked;
    if (!nb::hasattr(adapter, "memory")) return;
    arena = arena_on(nb::cast<int>(adapter.attr("memory")));
    guarded = true;
  }

  void run(const Call& call, const Staging& /*staging*/) override {
    const nb::gil_scoped_acquire locked;
    try {
      // A copy of the arena keeps its mappings.
      const nb::list inputs =
          guarded ? places_in(arena, call.inputs) : lend(call.inputs, std::make_shared<Arena>(arena));
      collect(nb::cast<nb::list>(adapter_.attr("run")(call.order, inputs)), call);
    } catch (const nb::python_error& error) {
      // Ctrl-C and sys.exit end the run.
      if (!error.matches(PyExc_Exception)) throw;
      if (error.matches(crashed)) {
        const nb::object arguments = error.value().attr("args");
        throw Mishap(Symptom::crash, text_of(arguments[0]), place_from(arguments[1]));
      }
      if (error.matches(hung)) throw Mishap(Symptom::hang, text_of(error.value()));
      throw Mishap(Symptom::error, text_of(adapter_.attr("describe")(error.value())));
    } catch (const Error& error) {
      throw Mishap(Symptom::error, error.what());
    }
  }

 private:
  nb::handle adapter_;
};

// Only the framework's own work is timed: operands are wrapped once, and results stay where they are made.
class TimedCall {
 public:
  explicit TimedCall(nb::handle adapter) : adapter_(adapter) {}
  TimedCall(const TimedCall&) = delete;
  TimedCall& operator=(const TimedCall&) = delete;
  ~TimedCall() {
    const nb::gil_scoped_acquire locked;
    ready_.reset();
  }

  void run(const Call& call) {
    const nb::gil_scoped_acquire locked;
    // The first operand is held, so a later one cannot have its address.
    if (call.inputs[0].data != first_ || call.order != order_) {
      ready_ = adapter_.attr("prepare")(call.order, lend(call.inputs));
      operand_ = call.inputs[0].owner;
      first_ = call.inputs[0].data;
      order_ = call.order;
    }
    ready_();
  }

 private:
  nb::handle adapter_;
  nb::object ready_;
  std::shared_ptr<void> operand_;
  const void* first_ = nullptr;
  int order_ = -1;
};

}  // namespace

Subject python_subject(nb::handle adapter, int highest_order) {
  return {.name = text_of(adapter.attr("name")),
          .highest_order = highest_order,
          .abilities = {.strides = nb::cast<bool>(adapter.attr("strides")), .highest_stretched_order = -1},
          .piece_length = 1 << 17,
          .make = [adapter]() -> Callable {
            return [timed = std::make_shared<TimedCall>(adapter)](const Call& call) { timed->run(call); };
          },
          .open = [adapter] { return std::make_unique<PythonRunner>(adapter); }};
}

void bind_mishaps(nb::module_& module) {
  bind_guards(module);
  module.attr("Crashed") =
      nb::steal(crashed = PyErr_NewException("primcheck._core.Crashed", nullptr, nullptr));
  module.attr("Hung") = nb::steal(hung = PyErr_NewException("primcheck._core.Hung", nullptr, nullptr));
}

}  // namespace prim::python
