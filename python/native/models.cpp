#include "models.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <mutex>

#include "prim/checker/report/json.h"
#include "prim/formats/model_files.h"
#include "prim/formats/model_passes.h"
#include "prim/ir/simplify.h"
#include "prim/ir/text.h"
#include "prim/primitives/capture.h"
#include "prim/programs/check.h"
#include "prim/programs/run.h"
#include "symbolic.h"
#include "targets.h"

namespace prim::python {
namespace {

using Words = std::vector<std::string>;
using Symbols = std::vector<Symbol>;

// Names from a file need not be UTF-8.
nb::object str_of(std::string_view bytes) {
  return nb::steal(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "replace"));
}

Tensor copy_of(const Tensor& tensor) {
  Tensor copy = Tensor::empty(tensor.dtype, tensor.sizes);
  copy_elements(tensor, copy);
  return copy;
}

Tensors borrowed(const nb::dict& arrays) {
  Tensors tensors;
  for (const auto [name, array] : arrays) {
    if (tensors.emplace(text_of(name), borrow(array)).first->second.device != Device::cpu)
      fail("{} is not on the CPU, where models run", text_of(name));
  }
  return tensors;
}

Tensors copied(const nb::dict& arrays) {
  Tensors tensors = borrowed(arrays);
  for (auto& [name, tensor] : tensors) tensor = copy_of(tensor);
  return tensors;
}

nb::object array_of(const Tensor& tensor, nb::handle like) {
  Tensor view;
  nb::object array = new_array(like, tensor.dtype, tensor.sizes, Device::cpu, view);
  copy_elements(tensor, view);
  return as_type_of(like, std::move(array));
}

Model load(const std::string& path, const nb::dict& shapes, const nb::dict& values) {
  LoadOptions options{.values = copied(values)};
  for (const auto [name, sizes] : shapes)
    options.shapes[text_of(name)] = extents_of(nb::cast<std::vector<int64_t>>(sizes));
  const nb::gil_scoped_release unlocked;
  return load_model(path, options);
}

// Each function is (name, graph, the inputs' names, the outputs' names).
Model assemble(const nb::list& functions, const nb::dict& parameters) {
  Model model;
  model.parameters = copied(parameters);
  for (const nb::handle each : functions) {
    Graph graph = simplify(raised(*model.catalogue, nb::cast<const Graph&>(each[1])));
    graph.input_names = nb::cast<Words>(each[2]);
    if (graph.input_names.size() != graph.inputs.size()) fail("each input of a graph needs a name");
    model.functions.push_back({text_of(each[0]), std::move(graph), nb::cast<Words>(each[3])});
  }
  verify_names(model);
  return model;
}

// (name, signature, the names of the inputs that are given, the outputs' names)
nb::list functions_of(const Model& model) {
  nb::list functions;
  for (const ModelFunction& function : model.functions) {
    nb::list inputs, outputs;
    for (const size_t place : model.given_inputs(function))
      inputs.append(str_of(function.graph.input_names[place]));
    for (const std::string& name : function.output_names) outputs.append(str_of(name));
    functions.append(
        nb::make_tuple(str_of(function.name), str_of(signature_of(model, function)), inputs, outputs));
  }
  return functions;
}

Via via_named(const std::string& name) {
  if (const std::optional<Via> via = find_via(name)) return *via;
  throw unknown_name("via", name, {"fused", "decomposed", "compiled"});
}

struct SharedRunner {
  SharedRunner(const Model& model, const std::string& function, const std::string& via)
      : runner(model, {via_named(via), function}) {}

  nb::list run(const nb::dict& inputs, nb::handle like) {
    const Tensors tensors = borrowed(inputs);
    std::vector<Tensor> outputs;
    {
      const nb::gil_scoped_release unlocked;
      const std::scoped_lock lock(mutex);
      outputs = runner.run(tensors);
    }
    nb::list arrays;
    for (const Tensor& output : outputs)
      arrays.append(array_of(output, like.is_none() ? nb::handle() : like));
    return arrays;
  }

  ModelRunner runner;
  std::mutex mutex;
};

Symbols beside(const Symbol& other, const Values& values) {
  Symbols symbols;
  for (const Value value : values) symbols.push_back({other.builder, value});
  return symbols;
}

Symbols cond(const Symbol& condition, nb::handle if_true, nb::handle if_false) {
  const auto side = [](nb::handle body) { return [=] { return values_of(nb::cast<Symbols>(body())); }; };
  return beside(condition, capturing_conditional(condition.value, side(if_true), side(if_false)));
}

Symbols while_loop(nb::handle goes_on, nb::handle step, const Symbols& carried) {
  const auto traced = [&](nb::handle body, const Values& state) {
    return values_of(nb::cast<Symbols>(body(beside(carried[0], state))));
  };
  const Values results = capturing_loop(
      values_of(carried), [&](const Values& state) { return traced(goes_on, state).at(0); },
      [&](const Values& state) { return traced(step, state); });
  return beside(carried[0], results);
}

}  // namespace

void bind_models(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> unlocked;
  nb::class_<Model>(module, "Model")
      .def_static("load", load)
      .def_static("assemble", assemble)
      .def("functions", functions_of)
      .def("parameters",
           [](const Model& model) {
             nb::dict arrays;
             for (const auto& [name, tensor] : model.parameters) arrays[str_of(name)] = array_of(tensor, {});
             return arrays;
           })
      .def("ops",
           [](const Model& model, const std::string& function) {
             nb::list names;
             for_each_node(model.function(function).graph, [&](const Node& node) {
               const Opaque* opaque = model.find_opaque(*node.op);
               names.append(str_of(opaque != nullptr ? opaque->name : node.op->name));
             });
             return names;
           })
      .def(
          "save",
          [](const Model& model, const std::string& path, bool clip_extra, bool combine_params,
             const std::string& function, bool external_data) {
            save_model(model, path, {clip_extra, combine_params, function, external_data});
          },
          unlocked)
      .def("decompose", [](const Model& model, const Target& target) { return decompose(model, target); })
      .def("dry_run",
           [](const Model& model, const Target& target, const std::string& function) {
             return tuple_of(dry_run(model, model.function(function), target));
           })
      .def(
          "grad",
          [](const Model& model, const Words& wrt, const std::string& function) {
            return grad(model, {wrt, function});
          },
          unlocked)
      .def("check",
           [](const Model& model, const nb::dict& inputs, const std::string& function, uint64_t seed) {
             const ModelCheckOptions options{copied(inputs), function, seed};
             const nb::gil_scoped_release released;
             return to_json(check_model(model, options));
           });

  nb::class_<SharedRunner>(module, "ModelRunner")
      .def(nb::init<const Model&, const std::string&, const std::string&>())
      .def("run", &SharedRunner::run, nb::arg(), nb::arg().none())
      .def("memory", [](const SharedRunner& shared, const nb::dict& inputs) {
        const PeakMemory memory = shared.runner.memory(borrowed(inputs));
        return nb::make_tuple(memory.before, memory.after);
      });

  module.def("cond", cond);
  module.def("while_loop", while_loop);
}

}  // namespace prim::python
