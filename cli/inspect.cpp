// The commands that look at ops: ops, show, eval and stub.
#include <algorithm>

#include "commands.h"
#include "prim/backends/compiler/compiler.h"
#include "prim/backends/evaluate.h"
#include "prim/backends/reference/reference.h"
#include "prim/checker/cases/example_choice.h"
#include "prim/checker/problem.h"
#include "prim/checker/rules/verify_rule.h"
#include "prim/checker/user/stub.h"
#include "prim/composite_rules/decompose.h"
#include "prim/ir/print.h"
#include "prim/ir/text.h"
#include "prim/vjp/derivatives.h"
#include "prim/vjp/reverse.h"
#include "selection.h"

namespace prim::cli {
namespace {

Words fused_devices(const Op& op) {
  Words devices;
  for (const Device device : {Device::cpu, Device::cuda}) {
    if (find_kernel(op.name, device) != nullptr) devices.emplace_back(name_of(device));
  }
  return devices;
}

std::string_view kind_of(const Op& op) { return op.is_primitive() ? "primitive" : "composite"; }

// "layer_norm(x, [weight], [bias], eps=1e-05)", "max(x, dim=-1) -> values, indices"
std::string signature_of(const Op& op) {
  Words parts;
  for (const Input& input : op.inputs) {
    const std::string name = input.name + (input.repeats ? "..." : "");
    parts.push_back(input.optional ? "[" + name + "]" : name);
  }
  if (!op.attributes.empty()) parts.push_back(to_string(complete_attributes(op, {}, DType::f32)));
  return fmt::format("{}({}){}{}", op.name, join(parts, ", "), op.results.empty() ? "" : " -> ",
                     join(op.results, ", "));
}

std::string json_text(std::string_view text) {
  std::string result = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') result += '\\';
    result += letter;
  }
  return result + '"';
}

std::string json_list(Words words) {
  for (std::string& word : words) word = json_text(word);
  return fmt::format("[{}]", join(words, ", "));
}

// A general op is shown on its first example that goes with the attributes, and any other at the given sizes.
Graph specimen_of(const Selection& selection, int order, int64_t rows, int64_t columns) {
  const Op& op = selection.op();
  const Attributes given = selection.attributes();
  const Extents sizes = op.form == Form::rowwise ? Extents{rows, columns} : Extents{columns};
  const auto [shapes, attributes, values] = op.form == Form::general
                                                ? chosen_examples(selection.catalogue, op, given)[0]
                                                : Example{input_shapes(op, given, sizes), given};
  return derivative_of(selection.catalogue, op, signature(op, selection.dtype(), shapes, values), attributes,
                       order);
}

// Sizes are a kernel's arguments, but a size of 1 would make another plan.
std::string source_of(const Selection& selection, int order, Device device) {
  const Op& op = selection.op();
  if (op.form == Form::general && op.examples.empty())
    fail("{} is for rules alone, and has no source", op.name);
  const Graph graph = specimen_of(selection, order, 256, 1024);
  return generated_source(decompose(selection.catalogue, graph, compiler_target(device)), device);
}

}  // namespace

int list_ops(const Arguments& arguments) {
  Words lines;
  for (const Op* op : builtin_catalogue().listed()) {
    if (!arguments.as_json) {
      lines.push_back(fmt::format(
          "{:<29} {:<11}{:<10}{}{}", op->name, kind_of(*op), join(fused_devices(*op), " "), op->summary,
          op->aliases.empty() ? "" : fmt::format(" (also {})", join(op->aliases, ", "))));
      continue;
    }
    Words inputs;
    Words attributes;
    for (const Input& input : op->inputs) inputs.push_back(input.name);
    for (const AttributeSpec& spec : op->attributes) attributes.push_back(spec.name);
    lines.push_back(fmt::format(
        R"(  {{"name": "{}", "aliases": {}, "kind": "{}", "fused": {}, "inplace": {}, "form": "{}", "differentiable": {}, "inputs": {}, "attributes": {}, "results": {}, "summary": {}}})",
        op->name, json_list(op->aliases), kind_of(*op), json_list(fused_devices(*op)), op->runs_in_place(),
        std::array{"elementwise", "rowwise", "general"}.at(static_cast<size_t>(op->form)),
        is_differentiable(*op), json_list(inputs), json_list(attributes),
        json_list(op->results.empty() ? Words{"y"} : op->results), json_text(op->summary)));
  }
  if (arguments.as_json) {
    fmt::print("[\n{}\n]\n", join(lines, ",\n"));
  } else {
    fmt::print("{:<30}{:<11}{:<10}{}\n{}\n", "op", "kind", "kernels", "computes", join(lines, "\n"));
  }
  return 0;
}

int show(const Arguments& arguments) {
  const Selection selection(arguments);
  const Op& op = selection.op();
  const int order = arguments.grad.value_or(0);
  require_evaluable_order(order);
  if (order > 0 && !is_differentiable(op, selection.catalogue)) fail("{} has no gradient", op.name);
  if (!arguments.source.empty()) {
    fmt::print("{}", source_of(selection, order, parse_device(arguments.source)));
    return 0;
  }
  std::string text = fmt::format("{}: {}\n{}", signature_of(op), op.summary, kind_of(op));
  if (!op.aliases.empty()) text += fmt::format(", also named {}", join(op.aliases, ", "));
  if (const Words devices = fused_devices(op); !devices.empty())
    text += fmt::format(", with kernels for {}", join(devices, " and "));
  for (const Input& input : op.inputs) {
    if (!input.differentiable) text += fmt::format("\n{} takes no gradient", input.name);
  }
  if (!op.notes.empty()) text += "\n" + op.notes;
  if (op.form != Form::general || !op.examples.empty()) {
    const Graph graph = specimen_of(selection, order, 1, 1);
    text += fmt::format("\n\n{}{}", order == 0 ? op.name : fmt::format("{}_grad{}", op.name, order),
                        to_string(*lowered(selection.catalogue, graph)));
  }
  fmt::print("{}\n", trim(text));
  return 0;
}

int eval(const Arguments& given) {
  // Without --, the numbers are among the names.
  Arguments arguments = given;
  const ptrdiff_t names = std::min<ptrdiff_t>(given.rule.empty() ? 1 : 0, std::ssize(given.ops));
  if (given.points.empty()) {
    arguments.points.assign(given.ops.begin() + names, given.ops.end());
    arguments.ops.resize(names);
  }
  const Selection selection(arguments);
  Evaluation how{selection.dtype(), std::nullopt, arguments.grad.value_or(0), selection.attributes()};
  how.via = find_via(arguments.via);
  if (!how.via && lowercase(arguments.via) != "exact")
    throw unknown_name("--via", arguments.via, {"fused", "decomposed", "compiled", "exact"});
  if (arguments.points.empty())
    fail("there is nothing to evaluate; write prim eval {} -- 1 -2.5 inf", selection.op().name);
  std::vector<double> points;
  for (const std::string& text : arguments.points) points.push_back(parse_number(text, "each X"));
  // As doubles, so that a reader gets the very number whichever float type it reads into.
  for (const double value : evaluate(selection.catalogue, selection.op(), how, points))
    fmt::print("{}\n", format_number(DType::f64, value));
  return 0;
}

int stub(const Arguments& arguments) {
  const Selection selection(arguments);
  fmt::print("{}", prim::stub(selection.catalogue, selection.op(), selection.attributes(), selection.dtype(),
                              selection.device()));
  return 0;
}

}  // namespace prim::cli
