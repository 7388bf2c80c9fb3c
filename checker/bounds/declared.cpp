#include "prim/checker/bounds/declared.h"

#include <algorithm>

#include "prim/checker/bounds/radius.h"
#include "prim/composite_rules/decompose.h"
#include "prim/ir/simplify.h"

namespace prim {

Graph declared_error_graph(const Catalogue& catalogue, const Graph& graph, const Target& target) {
  // A fallback's steps say nothing of its error, since they cancel by design. It stays one op, which errs as
  // the worst of the ops in it, twice over for the subtractions that follow.
  Target whole = target;
  whole.lacks = nullptr;
  const Graph kept = simplify(decompose(catalogue, graph, whole, Conversion::partial));
  std::map<std::pair<const Op*, DType>, double> ulps;
  for (const Node& node : kept.nodes) {
    const DType dtype = kept.types[node.results[0]].dtype;
    const auto [entry, fresh] = ulps.try_emplace({node.op, dtype}, 0);
    if (!fresh) continue;
    Graph alone{
        kept.types, node.operands, std::vector<std::string>(node.operands.size()), {node}, node.results};
    const Graph lowered = decompose(catalogue, alone, target, Conversion::partial);
    for (const Node& step : lowered.nodes)
      entry->second =
          std::max(entry->second, (lowered.origins.empty() ? 1 : 2) * target.ulps(*step.op, dtype));
  }
  const ErrorModel model{.declared_ulps = [&](const Op& op, DType dtype) {
    const auto found = ulps.find({&op, dtype});
    return found == ulps.end() ? 0 : found->second;
  }};
  return radius_graph(catalogue, decompose(catalogue, kept), model);
}

}  // namespace prim
