// Decomposition and differentiation of whole models. Each result shares its argument's catalogue and
// parameters.
#pragma once

#include "prim/composite_rules/dry_run.h"
#include "prim/formats/model.h"

namespace prim {

// Every function in the target's ops. Opaque ops stay as they are.
Model decompose(const Model& model, const Target& target = {});
DryRun dry_run(const Model& model, const ModelFunction& function, const Target& target);

struct GradOptions {
  // Inputs and parameters, by name or by a pattern with * and ?. By default the float inputs or, if there is
  // none, the float parameters.
  std::vector<std::string> wrt;
  std::string function;
};

// One function. It takes the inputs, and then a cotangent `grad_NAME` for each float output. It gives
// `NAME_grad` for each of `wrt`. Whether the model has been decomposed makes no difference to it.
Model grad(const Model& model, const GradOptions& options = {});

// The same model with these functions.
Model with_functions(const Model& model, std::vector<ModelFunction> functions);
Model only_function(const Model& model, std::string_view name);
// With the symbols fixed that these inputs' sizes give, in each function that has such an input.
Model with_shapes(Model model, const std::map<std::string, Extents, std::less<>>& shapes);

// Refuses a function that has an opaque op, and names it.
void require_understood(const Model& model, const ModelFunction& function);

// These three reach into regions.
void for_each_node(const Graph& graph, const std::function<void(const Node&)>& visit);
// Each lowering replaced by its composite.
Graph raised(const Catalogue& catalogue, const Graph& graph);
Graph without_origins(Graph graph);

// "main(x: f32[n, 4]) -> (y: f32[n, 2])"
std::string signature_of(const Model& model, const ModelFunction& function);

// A reader that has folded an input's value into the model notes it, so that a run on another is refused.
void note_fixed_input(Model& model, const std::string& name, const Tensor& value);
void require_as_fixed(const Model& model, const std::string& name, const Tensor& value);

}  // namespace prim
