#include "prim/checker/user/stub_body.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "prim/ir/text.h"
#include "prim/primitives/primitive.h"

namespace prim {
namespace {

const std::map<Primitive, std::string_view> spellings{
    {Primitive::add, "({} + {})"}, {Primitive::sub, "({} - {})"}, {Primitive::mul, "({} * {})"},
    {Primitive::div, "({} / {})"}, {Primitive::neg, "(- {})"},    {Primitive::lt, "({} < {})"},
    {Primitive::le, "({} <= {})"}, {Primitive::eq, "({} == {})"}, {Primitive::where, "({} ? {} : {})"},
    {Primitive::abs, "fabs({})"}};

std::string literal(double value) {
  if (std::isinf(value)) return value > 0 ? "INFINITY" : "-INFINITY";
  const std::string digits = fmt::format("{}", value);
  return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
}

std::string unbracketed(const std::string& expression) {
  return expression.starts_with('(') ? expression.substr(1, expression.size() - 2) : expression;
}

// Nothing is stored per element: each loop recomputes what it needs from the inputs and from the row's sums.
class Writer {
 public:
  Writer(const Graph& graph, const std::vector<std::string>& names, bool rowwise)
      : graph_(graph),
        producers_(graph.types.size(), nullptr),
        uses_(graph.types.size(), 0),
        varies_(graph.types.size(), false) {
    for (size_t i = 0; i < graph.inputs.size(); ++i) {
      const TensorType& type = graph.types[graph.inputs[i]];
      const bool varies = varies_[graph.inputs[i]] = spread_of(graph, type, rowwise) != Spread::per_row;
      const std::string element = names[i] + (varies ? "[i]" : "[0]");
      reads_[graph.inputs[i]] = type.dtype == DType::i64 ? element : "load(" + element + ")";
    }
    for (const Node& node : graph.nodes) {
      producers_[node.results[0]] = &node;
      for (const ValueId operand : node.operands) {
        ++uses_[operand];
        if (varies_[operand] && !reduces_row(node)) varies_[node.results[0]] = true;
      }
    }
  }

  std::string write(const std::vector<std::string>& names, bool rowwise) && {
    const std::string loop = "  for (int64_t i = 0; i < cols; ++i) {\n";
    indent_ = rowwise ? "    " : "  ";
    for (const Node& node : graph_.nodes) {
      if (!reduces_row(node)) continue;
      const bool adds = !is(*node.op, Primitive::amax);
      const std::string term =
          unbracketed(is(*node.op, Primitive::gather) ? at_index(node, 0) : expression(node.operands[0]));
      const std::string name = fmt::format("{}{}", adds ? "sum" : "peak", count_++);
      text_ += fmt::format(
          "  double {} = {};\n{}{}    {};\n  }}\n", name, adds ? "0" : "-INFINITY", loop, end_loop(),
          adds ? fmt::format("{} += {}", name, term) : fmt::format("{0} = maximum({0}, {1})", name, term));
      per_row_[node.results[0]] = name;
    }
    std::string stores;
    std::string once;
    for (size_t i = 0; i < graph_.outputs.size(); ++i) {
      const std::string& name = names[graph_.inputs.size() + i];
      const std::string value = unbracketed(expression(graph_.outputs[i]));
      const Spread spread = spread_of(graph_, graph_.types[graph_.outputs[i]], rowwise);
      if (spread == Spread::per_row) {
        once += fmt::format("  {}[0] = store({});\n", name, value);
        continue;
      }
      stores +=
          indent_ + (spread == Spread::per_column ? fmt::format("ACCUMULATE({}_sum[i], {});\n", name, value)
                                                  : fmt::format("{}[i] = store({});\n", name, value));
    }
    if (stores.empty()) return text_ + once;
    return rowwise ? text_ + loop + end_loop() + stores + "  }\n" : text_ + end_loop() + stores;
  }

 private:
  static bool reduces_row(const Node& node) {
    if (is(*node.op, Primitive::gather)) return true;
    return (is(*node.op, Primitive::sum) || is(*node.op, Primitive::amax)) &&
           node.attributes.get<std::vector<int64_t>>("dim").back() == 1;
  }

  // An operand of a gather or a scatter where the row's one index points, and 0 elsewhere.
  std::string at_index(const Node& node, size_t operand) {
    const std::string index = expression(node.operands[1]);
    return fmt::format("(i == {} ? {} : 0)", index, expression(node.operands[operand]));
  }

  std::string end_loop() {
    per_element_.clear();
    return std::exchange(loop_, "");
  }

  std::string expression(ValueId id) {
    auto& known = varies_[id] ? per_element_ : per_row_;
    if (const auto found = known.find(id); found != known.end()) return found->second;
    const Node* node = producers_[id];
    if (node != nullptr && node->operands.empty()) {
      return is(*node->op, Primitive::constant) ? literal(node->attributes.get<Real>("value").to_double())
                                                : "(1.0 * cols)";
    }
    // Views change nothing here, and the caller adds up over rows.
    if (node != nullptr && node->op->form == Form::general && !is(*node->op, Primitive::convert) &&
        !is(*node->op, Primitive::scatter_add)) {
      uses_[node->operands[0]] += uses_[id] - 1;
      return expression(node->operands[0]);
    }
    std::string text = node == nullptr ? reads_[id] : computed(*node);
    if (uses_[id] <= 1 && text.size() < 56 && varies_[id]) return text;
    const std::string name = fmt::format("t{}", count_++);
    (varies_[id] ? loop_ : text_) +=
        fmt::format("{}const double {} = {};\n", varies_[id] ? indent_ : "  ", name, unbracketed(text));
    return known[id] = name;
  }

  std::string computed(const Node& node) {
    if (is(*node.op, Primitive::scatter_add)) {
      const std::string start = expression(node.operands[0]);
      return fmt::format("({} + {})", start, at_index(node, 2));
    }
    std::vector<std::string> operands;
    for (const ValueId operand : node.operands) operands.push_back(expression(operand));
    if (is(*node.op, Primitive::convert)) return fmt::format("(1.0 * {})", operands[0]);
    if (const auto found = spellings.find(primitive_of(*node.op)); found != spellings.end()) {
      operands.resize(3);
      return fmt::format(fmt::runtime(found->second), operands[0], operands[1], operands[2]);
    }
    std::ranges::transform(operands, operands.begin(), unbracketed);
    if (is(*node.op, Primitive::bessel_i)) operands.push_back(to_string(*node.attributes.find("order")));
    return fmt::format("{}({})", node.op->name, join(operands, ", "));
  }

  const Graph& graph_;
  std::vector<const Node*> producers_;
  std::vector<int> uses_;
  std::vector<bool> varies_;  // along a row
  std::map<ValueId, std::string> reads_;
  std::map<ValueId, std::string> per_row_;
  std::map<ValueId, std::string> per_element_;
  std::string text_;
  std::string loop_;
  std::string indent_;
  int count_ = 0;
};

}  // namespace

Spread spread_of(const Graph& graph, const TensorType& type, bool rowwise) {
  const Shape& whole = graph.types[graph.inputs[0]].shape;
  if (!rowwise || type.shape == whole) return Spread::per_element;
  return type.shape[0] == whole[0] ? Spread::per_row : Spread::per_column;
}

std::string stub_body(const Graph& graph, const std::vector<std::string>& names, bool rowwise) {
  return Writer(graph, names, rowwise).write(names, rowwise);
}

}  // namespace prim
