#include "prim/formats/model_passes.h"

#include <set>

#include "prim/composite_rules/decompose.h"
#include "prim/formats/dims.h"
#include "prim/ir/simplify.h"
#include "prim/ir/text.h"
#include "prim/vjp/reverse.h"

namespace prim {
namespace {

Target keeping_opaque(const Model& model, Target target) {
  if (model.opaque_ops.empty()) return target;
  target.keeps = [&model, keeps = target.keeps](const Op& op, std::span<const TensorType> operands,
                                                const Attributes& attributes) {
    return model.find_opaque(op) != nullptr || (keeps && keeps(op, operands, attributes));
  };
  return target;
}

std::string fixed_key(const std::string& input) { return "fixed." + input; }

std::string elements_of(const Tensor& tensor) {
  std::vector<std::string> numbers;
  for (const double number : tensor.values()) numbers.push_back(fmt::format("{}", number));
  return "[" + join(numbers, ", ") + "]";
}

// A mismatch goes back to the last star, and lets it take one more letter.
bool matches(std::string_view pattern, std::string_view name) {
  size_t place = 0, star = std::string_view::npos, resumed = 0;
  for (size_t i = 0; i < name.size();) {
    if (place < pattern.size() && pattern[place] == '*') {
      star = ++place;
      resumed = i;
    } else if (place < pattern.size() && (pattern[place] == '?' || pattern[place] == name[i])) {
      ++place;
      ++i;
    } else if (star == std::string_view::npos) {
      return false;
    } else {
      place = star;
      i = ++resumed;
    }
  }
  return pattern.find_first_not_of('*', place) == std::string_view::npos;
}

std::vector<size_t> differentiated_places(const Model& model, const Graph& graph,
                                          const std::vector<std::string>& wrt) {
  const std::vector<std::string>& names = graph.input_names;
  std::vector<size_t> places;
  std::vector<bool> chosen(names.size(), false);
  const auto choose_floats = [&](const auto& wanted) {
    bool any = false;
    for (size_t i = 0; i < names.size(); ++i) {
      if (!is_float(graph.types[graph.inputs[i]].dtype) || !wanted(names[i])) continue;
      any = true;
      if (!chosen[i]) places.push_back(i);
      chosen[i] = true;
    }
    return any;
  };
  for (const std::string& word : wrt) {
    const bool exact = std::ranges::count(names, word) != 0;
    if (choose_floats([&](const std::string& name) { return exact ? name == word : matches(word, name); }))
      continue;
    if (exact) fail("grad: {} is not of a float type, so it has no gradient", prim::quoted(word));
    throw unknown_name("float input or parameter", word, names);
  }
  if (wrt.empty() &&
      !choose_floats([&](const std::string& name) { return !model.parameters.contains(name); }) &&
      !choose_floats([](const std::string&) { return true; }))
    fail("grad: the model has no input or parameter of a float type");
  return places;
}

void drop_unread_parameters(const Model& model, Graph& graph) {
  std::vector<bool> read(graph.types.size(), false);
  for (const ValueId id : graph.outputs) read[id] = true;
  for (const Node& node : graph.nodes) {
    for (const ValueId id : node.operands) read[id] = true;
  }
  const std::vector<ValueId> inputs = std::exchange(graph.inputs, {});
  std::vector<std::string> names = std::exchange(graph.input_names, {});
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!read[inputs[i]] && model.parameters.contains(names[i])) continue;
    graph.inputs.push_back(inputs[i]);
    graph.input_names.push_back(std::move(names[i]));
  }
}

Bindings bindings_for(const Graph& graph, const std::map<std::string, Extents, std::less<>>& shapes) {
  Graph named{.types = graph.types};
  std::vector<Extents> sizes;
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    const auto shape = shapes.find(graph.input_names[i]);
    if (shape == shapes.end()) continue;
    named.inputs.push_back(graph.inputs[i]);
    named.input_names.push_back(shape->first);
    sizes.push_back(shape->second);
  }
  return bind_symbols(named, sizes);
}

}  // namespace

Model with_functions(const Model& model, std::vector<ModelFunction> functions) {
  return {model.catalogue, std::move(functions), model.parameters, model.metadata, model.opaque_ops};
}

Model only_function(const Model& model, std::string_view name) {
  return with_functions(model, {model.function(name)});
}

Model decompose(const Model& model, const Target& target) {
  const Target keeping = keeping_opaque(model, target);
  std::vector<ModelFunction> functions;
  for (const auto& [name, graph, output_names] : model.functions)
    functions.push_back({name, decompose(*model.catalogue, graph, keeping), output_names});
  return with_functions(model, std::move(functions));
}

DryRun dry_run(const Model& model, const ModelFunction& function, const Target& target) {
  return dry_run(*model.catalogue, function.graph, keeping_opaque(model, target));
}

Model grad(const Model& model, const GradOptions& options) {
  const ModelFunction& function = model.function(options.function);
  const std::vector<size_t> places = differentiated_places(model, function.graph, options.wrt);
  std::set<std::string> taken(function.graph.input_names.begin(), function.graph.input_names.end());
  const auto unused = [&](std::string name) {
    while (model.parameters.contains(name) || !taken.insert(name).second) name += '_';
    return name;
  };

  Builder builder(*model.catalogue);
  const Values all = builder.inputs_like(function.graph);
  // Replaying puts composites back, but not inside regions.
  const bool flat =
      std::ranges::all_of(function.graph.nodes, [](const Node& node) { return node.regions.empty(); });
  const Values results = flat ? replay(builder, function.graph, all)
                              : replay(builder, raised(*model.catalogue, function.graph), all);
  Values outputs, cotangents, inputs;
  for (size_t k = 0; k < results.size(); ++k) {
    if (!is_float(results[k].dtype())) continue;
    outputs.push_back(results[k]);
    cotangents.push_back(builder.input(unused("grad_" + function.output_names[k]), results[k].type()));
  }
  if (outputs.empty()) fail("grad: the model has no output of a float type");
  std::vector<ModelFunction> made{{.name = function.name}};
  for (const size_t place : places) {
    inputs.push_back(all[place]);
    made[0].output_names.push_back(unused(function.graph.input_names[place] + "_grad"));
  }
  const Values slopes = or_zeros(gradients(outputs, cotangents, inputs), inputs);
  made[0].graph = simplify(std::move(builder).finish(slopes));
  drop_unread_parameters(model, made[0].graph);
  return with_functions(model, std::move(made));
}

Model with_shapes(Model model, const std::map<std::string, Extents, std::less<>>& shapes) {
  std::vector<std::string> names;
  for (ModelFunction& function : model.functions) {
    for (const size_t place : model.given_inputs(function))
      names.push_back(function.graph.input_names[place]);
    if (!shapes.empty()) function.graph = with_sizes(function.graph, bindings_for(function.graph, shapes));
  }
  for (const auto& [name, sizes] : shapes) {
    if (std::ranges::count(names, name) == 0) throw unknown_name("input", name, names);
  }
  return model;
}

void note_fixed_input(Model& model, const std::string& name, const Tensor& value) {
  model.metadata[fixed_key(name)] = elements_of(value);
}

void require_as_fixed(const Model& model, const std::string& name, const Tensor& value) {
  const auto fixed = model.metadata.find(fixed_key(name));
  if (fixed == model.metadata.end() || fixed->second == elements_of(value)) return;
  fail(
      "the input {} sets a shape, an axis or a branch, and the model was fixed to its value {}; load the "
      "original "
      "with the new value",
      prim::quoted(name), fixed->second);
}

void require_understood(const Model& model, const ModelFunction& function) {
  if (model.opaque_ops.empty()) return;
  for_each_node(function.graph, [&](const Node& node) {
    if (const Opaque* opaque = model.find_opaque(*node.op)) fail("{}: {}", opaque->name, opaque->reason);
  });
}

void for_each_node(const Graph& graph, const std::function<void(const Node&)>& visit) {
  for (const Node& node : graph.nodes) {
    visit(node);
    for (const auto& region : node.regions) for_each_node(*region, visit);
  }
}

Graph raised(const Catalogue& catalogue, const Graph& graph) {
  return decompose(catalogue, graph, {.keeps = [](const Op&, auto, const Attributes&) { return true; }});
}

Graph without_origins(Graph graph) {
  graph.origins.clear();
  for (Node& node : graph.nodes) {
    for (auto& region : node.regions) region = std::make_shared<const Graph>(without_origins(*region));
  }
  return graph;
}

std::string signature_of(const Model& model, const ModelFunction& function) {
  const Graph& graph = function.graph;
  std::vector<std::string> inputs, outputs;
  for (const size_t i : model.given_inputs(function))
    inputs.push_back(graph.input_names[i] + ": " + to_string(graph.types[graph.inputs[i]]));
  for (size_t k = 0; k < graph.outputs.size(); ++k)
    outputs.push_back(function.output_names[k] + ": " + to_string(graph.types[graph.outputs[k]]));
  return fmt::format("{}({}) -> ({})", function.name, join(inputs, ", "), join(outputs, ", "));
}

}  // namespace prim
