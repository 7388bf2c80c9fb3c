#include "prim/primitives/control_flow.h"

#include "prim/ir/text.h"

namespace prim {
namespace {

using Types = std::vector<TensorType>;

const TensorType one_mask{DType::boolean, {}};

Types types_in(const Graph& graph, const std::vector<ValueId>& ids) {
  Types types;
  for (const ValueId id : ids) types.push_back(graph.types[id]);
  return types;
}

void require_same(std::span<const TensorType> found, std::span<const TensorType> expected,
                  std::string_view what, std::string_view model) {
  if (std::ranges::equal(found, expected)) return;
  const auto listed = [](std::span<const TensorType> types) {
    std::vector<std::string> names;
    for (const TensorType& type : types) names.push_back(to_string(type));
    return join(names, ", ");
  };
  fail("{} ({}), but {} ({})", what, listed(found), model, listed(expected));
}

void require_two_regions(const Instance& node, std::span<const TensorType> inputs) {
  if (node.regions.size() != 2) fail("{}: takes 2 regions, but has {}", node.op.name, node.regions.size());
  for (const auto& region : node.regions)
    require_same(types_in(*region, region->inputs), inputs, node.op.name + ": a region takes", "it is given");
}

Types conditional_types(const Instance& node) {
  if (node.operands.empty() || node.operands[0] != one_mask)
    fail("if: the condition must be {}", to_string(one_mask));
  require_two_regions(node, node.operands.subspan(1));
  Types types = types_in(*node.regions[0], node.regions[0]->outputs);
  require_same(types, types_in(*node.regions[1], node.regions[1]->outputs), "if: one branch gives",
               "the other gives");
  return types;
}

Types loop_types(const Instance& node) {
  require_two_regions(node, node.operands);
  require_same(types_in(*node.regions[0], node.regions[0]->outputs), {&one_mask, 1},
               "while: the condition gives", "it must give");
  Types types = types_in(*node.regions[1], node.regions[1]->outputs);
  require_same(types, node.operands.first(std::min(types.size(), node.operands.size())),
               "while: the body gives", "the loop carries");
  return types;
}

Values emit(Primitive primitive, const Values& operands, Regions regions) {
  Builder& builder = operands[0].builder();
  return builder.emit(builder.catalogue().primitive(static_cast<int>(primitive)), operands, {},
                      std::move(regions));
}

}  // namespace

Op declare_conditional() {
  return {
      .name = "if",
      .summary = "the first region's results if the condition holds, else the second's",
      .form = Form::general,
      .inputs = {{.name = "condition", .boolean = true}, {.name = "x", .optional = true, .repeats = true}},
      .listed = false,
      .infer = conditional_types};
}

Op declare_loop() {
  return {.name = "while",
          .summary = "the carried values, after the second region has run for as long as the first holds",
          .form = Form::general,
          .inputs = {{.name = "x", .repeats = true}},
          .listed = false,
          .infer = loop_types};
}

Values joined(std::initializer_list<Values> parts) {
  Values all;
  for (const Values& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

std::shared_ptr<const Graph> region_of(const Values& operands, const Body& body) {
  if (operands.empty()) fail("a region needs at least one operand");
  Builder builder(operands[0].builder().catalogue());
  Values inputs;
  for (const Value operand : operands)
    inputs.push_back(builder.input(fmt::format("in{}", inputs.size()), operand.type()));
  const Values results = body(inputs);
  return std::make_shared<const Graph>(std::move(builder).finish(results));
}

Values conditional(Value condition, const Values& operands, const Body& if_true, const Body& if_false) {
  const Values all = joined({{condition}, operands});
  return emit(Primitive::conditional, all, {region_of(operands, if_true), region_of(operands, if_false)});
}

Values loop(const Values& carried, const Values& fixed, const std::function<Value(const Values&)>& goes_on,
            const Body& step) {
  const Values all = joined({carried, fixed});
  const auto body = region_of(all, step);
  if (body->outputs.size() != carried.size())
    fail("while: the body gives {} values, but the loop carries {}", body->outputs.size(), carried.size());
  return emit(Primitive::loop, all,
              {region_of(all, [&](const Values& in) { return Values{goes_on(in)}; }), body});
}

}  // namespace prim
