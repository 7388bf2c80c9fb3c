#include "prim/formats/model.h"

#include <set>

#include "prim/ir/text.h"
#include "prim/vjp/derivatives.h"

namespace prim {
namespace {

void require_distinct(const std::vector<std::string>& names, std::string_view what) {
  std::set<std::string_view> seen;
  for (const std::string& name : names) {
    if (name.empty()) fail("one of the {} has no name", what);
    if (!seen.insert(name).second) fail("two {} are named {}", what, prim::quoted(name));
  }
}

}  // namespace

std::shared_ptr<Catalogue> fresh_catalogue() { return std::make_shared<Catalogue>(builtin_catalogue()); }

const Op& Model::add_opaque(Opaque opaque) {
  size_t number = opaque_ops.size();
  const auto name = [&] { return fmt::format("{}.{}#{}", opaque.format, opaque.name, number); };
  while (catalogue->find(name()) != nullptr) ++number;
  const Op& op =
      catalogue->add({.name = name(),
                      .summary = opaque.reason,
                      .form = Form::general,
                      .inputs = {{.name = "x", .optional = true, .repeats = true}},
                      .listed = false,
                      .infer = [types = opaque.results](const Instance&) { return types; },
                      .rule = [message = opaque.name + ": " + opaque.reason](
                                  const Values&, const Attributes&) -> Values { throw Error(message); }});
  opaque_ops.emplace(&op, std::move(opaque));
  return op;
}

const Opaque* Model::find_opaque(const Op& op) const {
  const auto found = opaque_ops.find(&op);
  return found == opaque_ops.end() ? nullptr : &found->second;
}

const ModelFunction& Model::function(std::string_view name) const {
  if (name.empty() && functions.size() == 1) return functions[0];
  std::vector<std::string> names;
  for (const ModelFunction& each : functions) {
    if (each.name == (name.empty() ? "main" : name)) return each;
    names.push_back(each.name);
  }
  if (name.empty()) fail("the model has no function 'main'; choose one of: {}", join(names, ", "));
  throw unknown_name("function", name, names);
}

std::vector<size_t> Model::given_inputs(const ModelFunction& function) const {
  std::vector<size_t> places;
  for (size_t i = 0; i < function.graph.inputs.size(); ++i) {
    if (!parameters.contains(function.graph.input_names[i])) places.push_back(i);
  }
  return places;
}

void verify_names(const Model& model) {
  if (model.functions.empty()) fail("a model needs a function");
  std::vector<std::string> names;
  for (const auto& [name, graph, output_names] : model.functions) {
    names.push_back(name);
    require_distinct(graph.input_names, "inputs");
    if (output_names.size() != graph.outputs.size())
      fail("{} has {} outputs, but {} names for them", name, graph.outputs.size(), output_names.size());
    for (size_t i = 0; i < graph.inputs.size(); ++i) {
      const auto parameter = model.parameters.find(graph.input_names[i]);
      if (parameter == model.parameters.end()) continue;
      const TensorType held{parameter->second.dtype, Shape::of(parameter->second.sizes)};
      if (held != graph.types[graph.inputs[i]]) {
        fail("the parameter {} is {}, but the program takes it as {}", prim::quoted(parameter->first),
             to_string(held), to_string(graph.types[graph.inputs[i]]));
      }
    }
  }
  require_distinct(names, "functions");
}

}  // namespace prim
