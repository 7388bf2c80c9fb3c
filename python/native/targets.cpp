#include "targets.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "prim/checker/request.h"
#include "prim/composite_rules/decompose.h"
#include "prim/composite_rules/target.h"
#include "prim/formats/dims.h"
#include "prim/formats/stablehlo.h"
#include "prim/ir/simplify.h"
#include "prim/vjp/derivatives.h"
#include "prim/vjp/reverse.h"
#include "prim/vjp/specimens.h"
#include "symbolic.h"
#include "targets_backends.h"

namespace prim::python {
namespace {

using Words = std::vector<std::string>;
using Symbols = std::vector<Symbol>;
using InputType = std::tuple<std::string, std::string, std::vector<std::variant<int64_t, std::string>>>;

// Gives the sizes of a graph's dimensions as Python computes them, so they may be a framework's symbolic
// integers.
class Sizes {
 public:
  Sizes() = default;
  Sizes(const Graph& graph, const std::vector<std::vector<nb::object>>& inputs, nb::object minimum)
      : minimum_(std::move(minimum)) {
    if (inputs.size() != graph.inputs.size())
      fail("the graph takes {} inputs, but {} were given", graph.inputs.size(), inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Shape& shape = graph.types[graph.inputs[i]].shape;
      if (shape.rank() != inputs[i].size())
        fail("{} must have shape {}", graph.input_names[i], to_string(shape));
      for (size_t axis = 0; axis < shape.rank(); ++axis) {
        if (const auto name = shape[axis].as_symbol()) symbols_.emplace(*name, inputs[i][axis]);
      }
    }
  }

  nb::tuple of(const Shape& shape) const {
    nb::list sizes;
    for (const Dim& dim : shape.dims()) sizes.append(of(tree_of(dim)));
    return nb::tuple(sizes);
  }

 private:
  nb::object of(const DimTree& tree) const {
    if (tree.kind == DimTree::number) return nb::int_(tree.value);
    if (tree.kind == DimTree::symbol) {
      const auto found = symbols_.find(tree.name);
      if (found == symbols_.end()) fail("no input gives the size of dimension '{}'", tree.name);
      return found->second;
    }
    const nb::object a = of(tree.operands[0]);
    const nb::object b = of(tree.operands[1]);
    if (tree.kind == DimTree::sum) return a + b;
    if (tree.kind == DimTree::product) return a * b;
    return tree.kind == DimTree::minimum ? minimum_(a, b) : a.floor_div(b);
  }

  std::map<std::string, nb::object> symbols_;
  nb::object minimum_;
};

nb::dict attributes_of(const Attributes& attributes, const Sizes& sizes) {
  nb::dict made;
  for (const auto& [name, attribute] : attributes) {
    made[name.c_str()] = std::visit(
        [&]<class T>(const T& value) -> nb::object {
          if constexpr (std::is_same_v<T, Shape>) {
            return sizes.of(value);
          } else if constexpr (std::is_same_v<T, DType>) {
            return nb::cast(std::string(name_of(value)));
          } else if constexpr (std::is_same_v<T, Real>) {
            const auto* dtype = std::get_if<DType>(attributes.find("dtype"));
            return nb::cast(dtype != nullptr && is_float(*dtype) ? round_to(*dtype, value.to_double())
                                                                 : value.to_double());
          } else if constexpr (std::is_same_v<T, std::vector<int64_t>>) {
            return nb::tuple(nb::cast(value));
          } else {
            return nb::cast(value);
          }
        },
        attribute);
  }
  return made;
}

// (the inputs' ids, the nodes as (op, operands, results, attributes, ids that die there), the outputs' ids)
nb::tuple steps_of(const Graph& graph, const std::vector<std::vector<nb::object>>& inputs,
                   nb::object minimum) {
  const Sizes sizes(graph, inputs, std::move(minimum));
  const std::vector<size_t> last = last_uses(graph);
  nb::list steps;
  for (const Node& node : graph.nodes) {
    std::vector<ValueId> dying = node.operands;
    std::erase_if(dying, [&](ValueId id) { return last[id] != steps.size(); });
    steps.append(nb::make_tuple(node.op->name, node.operands, node.results,
                                attributes_of(node.attributes, sizes), dying));
  }
  return nb::make_tuple(graph.inputs, steps, graph.outputs);
}

Symbols symbols(const std::vector<InputType>& types) {
  const auto builder = std::make_shared<Builder>(builtin_catalogue());
  Symbols made;
  for (const auto& [name, dtype, sizes] : types) {
    if (sizes.size() > max_rank) fail("{} has more than {} axes", name, max_rank);
    std::vector<Dim> dims;
    for (const auto& size : sizes) {
      const auto* number = std::get_if<int64_t>(&size);
      if (number != nullptr ? *number < 0 : parse_dim(std::get<std::string>(size)).kind != DimTree::symbol)
        fail("{}: each size is a number of at least 0, or a name", name);
      dims.push_back(number != nullptr ? *number : Dim::symbol(std::get<std::string>(size)));
    }
    made.push_back({builder, builder->input(name, {parse_dtype(dtype), Shape(std::move(dims))})});
  }
  return made;
}

// The rule is traced on a graph of its own, since it may keep its symbols.
Formula python_rule(nb::object function) {
  return [held = hold(std::move(function))](const Values& operands, const Attributes& attributes) {
    const nb::gil_scoped_acquire locked;
    const auto builder = std::make_shared<Builder>(builtin_catalogue());
    Symbols inputs;
    for (const Value operand : operands) inputs.push_back({builder, builder->input("", operand.type())});
    const auto graph = nb::cast<Graph>((*held)(inputs, attributes_of(attributes, {})));
    return replay(operands[0].builder(), graph, operands);
  };
}

// The ops of which the target lowers some use in f32.
Words lacked_by(const Target& target) {
  Words names;
  for (const Op* op : builtin_catalogue().listed()) {
    const auto is_lowered = [&](const Graph& graph) {
      return !takes(target, *op, std::span(graph.types).first(graph.inputs.size()),
                    graph.nodes[0].attributes);
    };
    if (std::ranges::any_of(specimens_of(builtin_catalogue(), *op, DType::f32, 0), is_lowered))
      names.push_back(op->name);
  }
  return names;
}

nb::tuple dry_run_of(const Target& target, const Graph* graph, const Words& ops, const Words& dtype_names) {
  const Catalogue& catalogue = builtin_catalogue();
  std::vector<DType> dtypes;
  for (const std::string& name : dtype_names) format_of(dtypes.emplace_back(parse_dtype(name)));
  return tuple_of(
      graph != nullptr
          ? dry_run(catalogue, *graph, target)
          : dry_run(catalogue, specimens_of(catalogue, chosen_ops(catalogue, ops), dtypes), target));
}

}  // namespace

nb::tuple tuple_of(const DryRun& run) {
  nb::list gaps;
  for (const DryRun::Gap& gap : run.gaps)
    gaps.append(nb::make_tuple(gap.primitive, gap.unlocks, gap.needed_by));
  return nb::make_tuple(run.ready, gaps, run.fallbacks, run.refusals, to_string(run));
}

void bind_targets(nb::module_& module) {
  nb::class_<Target>(module, "Target")
      .def_static("load", [](const std::string& name) { return load_target(builtin_catalogue(), name); })
      .def_static("parse",
                  [](const std::string& text, const std::string& name) {
                    return parse_target(builtin_catalogue(), text, name);
                  })
      .def_ro("name", &Target::name)
      .def("amended",
           [](const Target& target, const Words& keep, const Words& force,
              const std::map<std::string, nb::object>& rules) {
             Target amended = with_lists(builtin_catalogue(), target, keep, force);
             for (const auto& [op, rule] : rules)
               amended.rules[builtin_catalogue().at(op).name] = python_rule(rule);
             return amended;
           })
      .def("lower",
           [](const Target& target, const Graph& graph, bool partial) {
             return decompose(builtin_catalogue(), graph, target,
                              partial ? Conversion::partial : Conversion::full);
           })
      .def("lacked", lacked_by)
      .def("dry_run", dry_run_of, nb::arg().none(), nb::arg(), nb::arg());

  module.def("symbols", symbols);
  module.def(
      "symbolic_gradients", [](const Symbols& outputs, const Symbols& cotangents, const Symbols& inputs) {
        Symbols made;
        for (const Value value : or_zeros(
                 gradients(values_of(outputs), values_of(cotangents), values_of(inputs)), values_of(inputs)))
          made.push_back({inputs[0].builder, value});
        return made;
      });
  module.def("input_types", [](const Graph& graph) {
    nb::list types;
    for (const ValueId id : graph.inputs) {
      nb::list sizes;
      for (const Dim& dim : graph.types[id].shape.dims())
        sizes.append(dim.as_constant() ? nb::cast(dim.evaluate({})) : nb::cast(to_string(dim)));
      types.append(nb::make_tuple(std::string(name_of(graph.types[id].dtype)), sizes));
    }
    return types;
  });
  module.def("simplified", simplify);
  module.def("steps", steps_of);
  module.def("stablehlo",
             [](const Graph& graph, const std::map<std::string, int64_t>& sizes, const Words& keep) {
               return to_stablehlo(builtin_catalogue(), graph, {{sizes.begin(), sizes.end()}, keep});
             });
  bind_backends(module);
}

}  // namespace prim::python
