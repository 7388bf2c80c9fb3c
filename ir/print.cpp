#include "prim/ir/print.h"

#include "prim/ir/op.h"
#include "prim/ir/text.h"

namespace prim {
namespace {

std::string print(const Graph& graph, const std::string& indent) {
  std::vector<std::string> names(graph.types.size());
  const auto list = [&](const std::vector<ValueId>& ids, auto text_of) {
    std::vector<std::string> parts;
    for (const ValueId id : ids) parts.push_back(text_of(id));
    return join(parts, ", ");
  };
  const auto name = [&](ValueId id) { return names[id]; };
  const auto type = [&](ValueId id) { return to_string(graph.types[id]); };

  for (size_t i = 0; i < graph.inputs.size(); ++i) names[graph.inputs[i]] = graph.input_names[i];
  std::string text =
      fmt::format("({}) {{\n", list(graph.inputs, [&](ValueId id) { return name(id) + ": " + type(id); }));
  size_t numbered = 0;
  for (const Node& node : graph.nodes) {
    // A constant reads best where it is used.
    if (const auto* real = std::get_if<Real>(node.attributes.find("value")); real && node.operands.empty()) {
      names[node.results[0]] = to_string(*real);
      continue;
    }
    for (const ValueId result : node.results) names[result] = fmt::format("%{}", numbered++);
    // An op in place is spelled relu_(&x).
    std::vector<std::string> operands;
    for (const ValueId operand : node.operands) operands.push_back(names[operand]);
    for (const size_t place : node.consumed) operands[place].insert(0, "&");
    const char* comma = node.operands.empty() || node.attributes.empty() ? "" : ", ";
    const std::string call = fmt::format("{} = {}({}{}{})", list(node.results, name),
                                         node.op->name + (node.consumed.empty() ? "" : "_"),
                                         join(operands, ", "), comma, to_string(node.attributes));
    text += fmt::format("{}  {:<44} : {}\n", indent, call, list(node.results, type));
    for (const auto& region : node.regions)
      text += fmt::format("{}    {}", indent, print(*region, indent + "    "));
  }
  return fmt::format("{}{}  return {}\n{}}}\n", text, indent, list(graph.outputs, name), indent);
}

}  // namespace

std::string to_string(const Graph& graph) { return print(graph, ""); }

}  // namespace prim
