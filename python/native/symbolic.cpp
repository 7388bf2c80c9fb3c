#include "symbolic.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "ops_autograd.h"
#include "prim/backends/executor.h"
#include "prim/ir/print.h"
#include "prim/ir/text.h"
#include "prim/kernels/device.h"
#include "prim/vjp/derivatives.h"
#include "prim/vjp/reverse.h"

namespace prim::python {
namespace {

using Sizes = std::vector<int64_t>;

struct Trace {
  std::shared_ptr<Builder> builder = std::make_shared<Builder>(builtin_catalogue());
};

TensorType type_from(const std::string& dtype, const Sizes& sizes) {
  return {parse_dtype(dtype), Shape::of(extents_of(sizes))};
}

Value value_in(const Builder& builder, const Symbol& symbol) {
  if (symbol.builder.get() != &builder) fail("a symbolic value belongs to another trace");
  return symbol.value;
}

// A copy, since the traced function may have kept its symbols.
Graph finish(const Trace& trace, const std::vector<Symbol>& outputs) {
  Graph graph = trace.builder->graph();
  for (const Symbol& output : outputs) graph.outputs.push_back(value_in(*trace.builder, output).id());
  return graph;
}

nb::list call_graph(const Graph& graph, const nb::args& arguments) {
  if (arguments.size() != graph.inputs.size() || graph.inputs.empty())
    fail("the function takes {} arrays, but {} were given", graph.inputs.size(), arguments.size());
  nb::list results;
  if (nb::isinstance<Symbol>(arguments[0])) {
    const std::shared_ptr<Builder> builder = nb::cast<Symbol>(arguments[0]).builder;
    Values inputs;
    for (const nb::handle argument : arguments)
      inputs.push_back(value_in(*builder, nb::cast<Symbol>(argument)));
    for (const Value value : replay(*builder, graph, inputs)) results.append(Symbol{builder, value});
    return results;
  }
  std::vector<Tensor> inputs;
  for (const nb::handle argument : arguments) inputs.push_back(borrow(argument));
  std::vector<Tensor> outputs(graph.outputs.size());
  std::vector<nb::object> arrays;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const auto& [dtype, shape] = graph.types[graph.outputs[i]];
    arrays.push_back(new_array(arguments[0], dtype, shape.evaluate({}), inputs[0].device, outputs[i]));
  }
  run_graph(graph, inputs, outputs);
  for (const nb::object& array : arrays) results.append(as_type_of(arguments[0], array));
  return results;
}

}  // namespace

// Defined apart from its uses, so that it is copied.
const Tensor blank_tensor;

bool is_symbol(nb::handle object) {
  static const nb::handle type = nb::type<Symbol>();
  return object.type().is(type);
}

Attribute attribute_from(const Op& op, const AttributeSpec& spec, nb::handle given) {
  if (PyFloat_Check(given.ptr()) && std::holds_alternative<double>(spec.fallback))
    return PyFloat_AS_DOUBLE(given.ptr());
  if (PyBool_Check(given.ptr()) && std::holds_alternative<bool>(spec.fallback)) return given.is(Py_True);
  const bool takes_integers = std::holds_alternative<int64_t>(spec.fallback) ||
                              std::holds_alternative<double>(spec.fallback) ||
                              std::holds_alternative<Sizes>(spec.fallback);
  if (int64_t integer = 0; takes_integers && PyLong_Check(given.ptr()) && nb::try_cast(given, integer))
    return integer;
  if (is_symbol(given) || is_array(given)) {
    if (is_symbol(given) || !borrow(given).sizes.empty() || is_recorded(given))
      fail("{}: {} is an attribute, so an array for it must be one number that needs no gradient", op.name,
           spec.name);
    return attribute_from(op, spec, given.attr("item")());
  }
  if (nb::isinstance<nb::tuple>(given) || nb::isinstance<nb::list>(given)) {
    Sizes items;
    for (const nb::handle item : given) {
      // None keeps a size, as -1 does.
      if (item.is_none() && spec.name.ends_with("size")) {
        items.push_back(-1);
      } else if (!nb::try_cast(item, items.emplace_back())) {
        fail("{}: {} must hold integers", op.name, spec.name);
      }
    }
    if (std::holds_alternative<Shape>(spec.fallback)) return Shape::of(extents_of(items));
    return items;
  }
  if (std::holds_alternative<DType>(spec.fallback))
    return parse_dtype(
        nb::cast<std::string>(nb::module_::import_("primcheck._exchange").attr("dtype_name")(given)));
  return parse_attribute(op, spec, text_of(given));
}

void run_graph(const Graph& graph, std::span<const Tensor> inputs, std::span<const Tensor> outputs) {
  const nb::gil_scoped_release unlocked;
  const Device device = outputs.empty() ? Device::cpu : outputs[0].device;
  require_device(device);
  prepare(builtin_catalogue(), graph, Executor(Via::fused, device))->run(inputs, outputs);
  synchronize(device);
}

void bind_symbolic(nb::module_& module) {
  nb::class_<Symbol>(module, "Symbol")
      .def_prop_ro("dtype", [](const Symbol& symbol) { return std::string(name_of(symbol.value.dtype())); })
      .def_prop_ro("shape", [](const Symbol& symbol) { return tuple_of(symbol.value.shape().evaluate({})); })
      .def_prop_ro("trace", [](const Symbol& symbol) { return Trace{symbol.builder}; })
      .def("__repr__", [](const Symbol& symbol) { return "Symbol(" + to_string(symbol.value.type()) + ")"; });

  nb::class_<Graph>(module, "Graph")
      .def("__call__", call_graph)
      .def("pullback", [](const Graph& graph) { return differentiate(builtin_catalogue(), graph); })
      .def("__str__", [](const Graph& graph) { return to_string(graph); });

  nb::class_<Trace>(module, "Trace")
      .def(nb::init<>())
      .def("input",
           [](const Trace& trace, const std::string& name, const std::string& dtype, const Sizes& sizes) {
             return Symbol{trace.builder, trace.builder->input(name, type_from(dtype, sizes))};
           })
      .def("full",
           [](const Trace& trace, double number, const std::string& dtype, const Sizes& sizes) {
             return Symbol{trace.builder, full(*trace.builder, type_from(dtype, sizes), number)};
           })
      .def("iota",
           [](const Trace& trace, int64_t size) {
             return Symbol{trace.builder, iota(*trace.builder, type_from("i64", {size}), 0)};
           })
      .def("concat",
           [](const Trace& trace, const std::vector<Symbol>& parts, int64_t axis) {
             Values values;
             for (const Symbol& part : parts) values.push_back(value_in(*trace.builder, part));
             return Symbol{trace.builder, concat(values, axis)};
           })
      .def("finish", finish);
}

}  // namespace prim::python
