#include "prim/checker/user/rule.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "prim/checker/problem.h"
#include "prim/checker/request.h"
#include "prim/checker/user/rule_functions.h"
#include "prim/checker/user/rule_syntax.h"
#include "prim/composite_rules/decompose.h"
#include "prim/ir/text.h"
#include "prim/vjp/reverse.h"

namespace prim {
namespace {

// A rule may have a built-in op's name. It is declared under this prefix, so that other ops' rules do not see
// it.
const std::string own_prefix = "user_";

const Op* function_named(const Catalogue& catalogue, const std::string& name) {
  const Op* own = catalogue.find(own_prefix + name);
  return own != nullptr ? own : catalogue.find(name);
}

// Without a list of parameters, these inputs of a row op have one element per column.
const std::set<std::string> column_names{"w", "weight", "b", "bias", "gamma", "beta"};
const std::set<std::string> constant_names{"pi", "e", "inf"};

bool is_reducing(const Term& term) {
  const auto positional = static_cast<size_t>(std::ranges::count(term.keywords, ""));
  const auto found = rule_functions().find({lowercase(term.word), positional});
  return found != rule_functions().end() && found->second.reduces;
}

// Builds the graph for some lines: local names, then the result.
class Evaluator {
 public:
  Evaluator(std::string_view source, const Values& inputs, const std::vector<Input>& ports,
            const Attributes& attributes)
      : source_(source), builder_(inputs[0].builder()), dtype_(inputs[0].dtype()), attributes_(attributes) {
    for (size_t i = 0; i < inputs.size(); ++i) names_[ports[i].name] = inputs[i];
  }

  Value run(const std::vector<Line>& lines) {
    for (const Line& line : lines) {
      terms_ = &line.terms;
      values_.clear();
      folded_.clear();
      for (const Term& term : line.terms) {
        try {
          folded_.push_back(term.kind == Term::call ? fold(term) : std::nullopt);
          values_.push_back(term.kind == Term::call ? apply(term) : Value());
          if (&term == &line.terms.back()) values_.back() = value(values_.size() - 1);
        } catch (const Error& error) {
          refuse_at(source_, line.number, term.column, error.what());
        }
      }
      if (!line.name.empty()) names_[line.name] = values_.back();
    }
    return convert(values_.back(), dtype_);
  }

 private:
  std::optional<double> literal(size_t index) const {
    const Term& term = (*terms_)[index];
    if (term.kind == Term::number) return term.value;
    if (term.kind == Term::call) return folded_[index];
    if (term.kind != Term::name || names_.contains(term.word)) return std::nullopt;
    if (attributes_.find(term.word) != nullptr) return attributes_.number(term.word);
    return term.word == "inf" ? std::optional(HUGE_VAL) : std::nullopt;
  }

  // Arithmetic on plain numbers, for an exponent or an attribute. As a value it stays exact, in the graph.
  std::optional<double> fold(const Term& term) const {
    const std::optional<double> a = literal(term.arguments.front());
    const std::optional<double> b = literal(term.arguments.back());
    if (!a || !b) return std::nullopt;
    const std::map<std::string, double> results{
        {"neg", -*a}, {"+", *a + *b}, {"-", *a - *b}, {"*", *a * *b}, {"/", *a / *b}};
    return results.contains(term.word) ? std::optional(results.at(term.word)) : std::nullopt;
  }

  Value value(size_t index) {
    const Term& term = (*terms_)[index];
    const auto scalar = [&](Real number) { return full(builder_, {dtype_, {}}, number); };
    if (term.kind == Term::call) return values_[index];
    if (const auto number = literal(index)) return scalar(*number);
    if (term.kind == Term::text) fail("{} is text, where a value is needed", quoted(term.word));
    if (const auto found = names_.find(term.word); found != names_.end()) return found->second;
    if (term.word == "pi") return scalar(constants::pi());
    if (term.word == "e") return exp(scalar(1));
    std::vector<std::string> choices;
    for (const auto& [name, known] : names_) choices.push_back(name);
    throw unknown_name("name", term.word, choices);
  }

  // A comparison counts as 0 or 1.
  Value number(size_t index) { return convert(value(index), dtype_); }

  Value apply(const Term& term) {
    const std::string name = lowercase(term.word);
    const auto positional = static_cast<size_t>(std::ranges::count(term.keywords, ""));
    const auto function = rule_functions().find({name, positional});
    if (function == rule_functions().end()) return apply_op(term, op_named(term));
    Values operands;
    for (size_t i = 0; i < term.arguments.size(); ++i) {
      const std::string& keyword = term.keywords[i];
      const bool last_axis =
          ((keyword == "dim" || keyword == "axis") && literal(term.arguments[i]) == -1) ||
          (keyword.starts_with("keepdim") && lowercase((*terms_)[term.arguments[i]].word) == "true");
      if (!keyword.empty() && !(function->second.reduces && last_axis))
        fail("{} does not take this {}", name, keyword);
      if (keyword.empty())
        operands.push_back(name == "&" || name == "|" ? value(term.arguments[i]) : number(term.arguments[i]));
    }
    if (const auto exponent = name == "pow" ? literal(term.arguments[1]) : std::nullopt) {
      if (const Value power = small_power(operands[0], *exponent); power.exists()) return power;
    }
    return function->second.apply(operands);
  }

  const Op& op_named(const Term& term) const {
    const Op* op = function_named(builder_.catalogue(), term.word);
    if (op != nullptr && (op->form != Form::general || is(*op, Primitive::stop_gradient))) return *op;
    std::vector<std::string> choices;
    for (const auto& [key, function] : rule_functions()) {
      if (key.first == lowercase(term.word))
        fail("{} cannot take {} arguments", key.first, term.arguments.size());
      choices.push_back(key.first);
    }
    for (const Op* other : builder_.catalogue().listed()) {
      if (other->form != Form::general) choices.push_back(other->name);
    }
    throw unknown_name("function", term.word, choices);
  }

  Value apply_op(const Term& term, const Op& op) {
    std::vector<Operand> operands;
    Attributes attributes;
    for (size_t i = 0; i < term.arguments.size(); ++i) {
      const size_t argument = term.arguments[i];
      if (i < op.inputs.size() && term.keywords[i].empty()) {
        operands.emplace_back(op.inputs[i].boolean ? value(argument) : number(argument));
        continue;
      }
      if (term.keywords[i].empty() && i - op.inputs.size() >= op.attributes.size())
        fail("{} is given too many arguments", op.name);
      const AttributeSpec& spec = term.keywords[i].empty() ? op.attributes[i - op.inputs.size()]
                                                           : attribute_spec(op, term.keywords[i]);
      const auto given = literal(argument);
      if (!given && (*terms_)[argument].kind == Term::call)
        fail("{}: {} must be a plain number or word", op.name, spec.name);
      attributes.set(spec.name,
                     parse_attribute(op, spec, given ? fmt::format("{}", *given) : (*terms_)[argument].word));
    }
    if (operands.empty()) fail("{} is given no input", op.name);
    if (const auto* dim = std::get_if<int64_t>(attributes.find("dim")); dim != nullptr && *dim != -1) {
      fail("{}: in a rule, dim must be -1", op.name);
    }
    return call(op, operands, attributes)[0];
  }

  std::string_view source_;
  Builder& builder_;
  DType dtype_;
  const Attributes& attributes_;
  std::map<std::string, Value> names_;
  const std::vector<Term>* terms_ = nullptr;
  Values values_;  // of the line's calls
  std::vector<std::optional<double>> folded_;
};

// The names that are used before they are defined, in the order they are written.
std::vector<Parameter> free_names(const Catalogue& catalogue, const std::vector<Line>& lines,
                                  const std::vector<std::string>& assignments, bool rowwise) {
  std::vector<Parameter> parameters;
  std::set<std::string> known = constant_names;
  for (const Line& line : lines) {
    // A bare word as an attribute, as in approximate=tanh, is not an input.
    std::set<size_t> words;
    for (const Term& term : line.terms) {
      const Op* op = term.kind == Term::call ? function_named(catalogue, term.word) : nullptr;
      for (size_t i = 0; i < term.arguments.size(); ++i) {
        if (!term.keywords[i].empty() || (op != nullptr && !is_reducing(term) && i >= op->inputs.size()))
          words.insert(term.arguments[i]);
      }
    }
    for (size_t i = 0; i < line.terms.size(); ++i) {
      const Term& term = line.terms[i];
      if (term.kind != Term::name || known.contains(term.word)) continue;
      Parameter parameter{term.word, rowwise && column_names.contains(term.word)};
      for (const std::string& assignment : assignments) {
        const auto [name, text] = split_assignment(assignment, "--attr");
        if (name == term.word) parameter.fallback = parse_number(text, name);
      }
      if (words.contains(i) && !parameter.fallback) continue;
      parameters.push_back(parameter);
      known.insert(term.word);
    }
    known.insert(line.name);
  }
  // As in the built-in ops, weights come after the full inputs, wherever the formula has them.
  std::ranges::stable_sort(parameters, {}, &Parameter::per_column);
  return parameters;
}

// The form and the floor that the functions used call for.
void inherit(Op& op, const Catalogue& catalogue, const std::vector<Line>& lines) {
  for (const Line& line : lines) {
    for (const Term& term : line.terms) {
      if (term.kind != Term::call) continue;
      const Op* used = function_named(catalogue, term.word);
      if (is_reducing(term) || (used != nullptr && used->form == Form::rowwise)) op.form = Form::rowwise;
      if (used != nullptr && calls_for_floor(*used)) op.contract.floor = Floor::activation;
    }
  }
  if (lines.back().parameters && std::ranges::any_of(*lines.back().parameters, &Parameter::per_column))
    op.form = Form::rowwise;
  if (op.form == Form::rowwise) op.contract.floor = Floor::row;
}

const Op& add_rule(Catalogue& catalogue, const std::vector<Line>& lines, const std::string& source,
                   const std::vector<std::string>& assignments) {
  const Line& last = lines.back();
  const auto refuse = [&](const std::string& message) { refuse_at(source, last.number, 1, message); };
  Op op{.name = last.parameters ? last.name : "custom",
        .summary = "a rule from " + source,
        .inputs = {},
        .listed = false};
  inherit(op, catalogue, lines);
  std::set<std::string> names;
  for (const Parameter& parameter :
       last.parameters ? *last.parameters
                       : free_names(catalogue, lines, assignments, op.form == Form::rowwise)) {
    if (!names.insert(parameter.name).second)
      refuse(fmt::format("there are two parameters named {}", parameter.name));
    if (parameter.fallback) {
      op.attributes.push_back({parameter.name, *parameter.fallback});
    } else {
      op.inputs.push_back({parameter.name, parameter.per_column});
    }
  }
  if (op.inputs.empty() || op.inputs[0].per_column)
    refuse("a rule needs an input, such as x, and its first cannot be per column");
  if (op.inputs.size() > most_rule_inputs)
    refuse(fmt::format("a rule may have at most {} inputs, not {}", most_rule_inputs, op.inputs.size()));
  if (const Op* taken = catalogue.find(op.name); taken != nullptr && taken->listed)
    op.name = own_prefix + op.name;
  if (catalogue.find(op.name) != nullptr)
    refuse(fmt::format("there is already an op named {}; choose another name", op.name));

  op.rule = [lines, source, ports = op.inputs](const Values& inputs, const Attributes& attributes) {
    const Value result = Evaluator(source, inputs, ports, attributes).run(lines);
    if (result.shape() != inputs[0].shape()) {
      refuse_at(source, lines.back().number, 1,
                fmt::format("the result must have an element for each of {}'s", ports[0].name));
    }
    return result;
  };
  const Op& added = catalogue.add(std::move(op));
  // Lowering it once finds its faults now, and stops functions of functions from growing without bound.
  size_t nodes = 0;
  const Target counting{
      [&](const Op&, std::span<const TensorType>, const Attributes&) { return ++nodes > most_rule_nodes; }};
  const Graph graph =
      graph_of(catalogue, added, signature(added, DType::f32, input_shapes(added, {}, {2, 3})));
  if (decompose(catalogue, graph, counting).nodes.size() > most_rule_nodes) {
    refuse(fmt::format("the rule comes to more than {} primitives", most_rule_nodes));
  }
  return added;
}

}  // namespace

const Op& add_rules(Catalogue& catalogue, std::string_view text, std::string_view source,
                    const std::vector<std::string>& assignments) {
  const std::vector<Line> lines = parse_rule(text, source);
  const Op* op = nullptr;
  std::vector<Line> pending;
  for (const Line& line : lines) {
    if (line.name.empty() && &line != &lines.back()) {
      refuse_at(source, line.number, 1,
                "only the last line may be a bare expression; write NAME = ... or NAME(x) = ...");
    }
    pending.push_back(line);
    if (line.parameters || &line == &lines.back())
      op = &add_rule(catalogue, std::exchange(pending, {}), std::string(source), assignments);
  }
  return *op;
}

}  // namespace prim
