#include "prim/checker/request.h"

#include <algorithm>

#include "prim/ir/text.h"
#include "prim/primitives/primitive.h"

namespace prim {

std::vector<const Op*> chosen_ops(const Catalogue& catalogue, const std::vector<std::string>& names) {
  if (names.empty()) return catalogue.listed();
  std::vector<const Op*> ops;
  for (const std::string& name : names) {
    if (const Op* op = &catalogue.at(name); std::ranges::count(ops, op) == 0) ops.push_back(op);
  }
  return ops;
}

std::vector<Attributes> given_attributes(const std::vector<const Op*>& ops,
                                         const std::vector<std::string>& assignments) {
  std::vector<Attributes> given(ops.size());
  for (const std::string& assignment : assignments) {
    const auto [typed, text] = split_assignment(assignment, "--attr");
    const std::string name = lowercase(typed);
    std::vector<std::string> choices;
    bool taken = false;
    for (size_t i = 0; i < ops.size(); ++i) {
      // Among several ops an alias could mean anything: alpha is elu's own attribute, and leaky_relu's alias.
      const AttributeSpec* spec = find_attribute(*ops[i], name);
      const auto owns = [&](const Op* op) {
        return std::ranges::count(op->attributes, name, &AttributeSpec::name) != 0;
      };
      for (const AttributeSpec& other : ops[i]->attributes) choices.push_back(other.name);
      if (spec == nullptr || (spec->name != name && std::ranges::any_of(ops, owns))) continue;
      if (ops.size() > 1 && ops[i]->form == Form::general) continue;
      given[i].set(spec->name, parse_attribute(*ops[i], *spec, text));
      taken = true;
    }
    if (!taken)
      throw unknown_name(ops.size() == 1 ? ops[0]->name + " attribute" : "attribute", typed, choices);
  }
  for (size_t i = 0; i < ops.size(); ++i) complete_attributes(*ops[i], given[i], DType::f32);
  return given;
}

std::vector<Attributes> attribute_trials(const Op& op, const Attributes& given) {
  std::vector<Attributes> trials{given};
  for (size_t round = 0;; ++round) {
    Attributes varied = given;
    for (const AttributeSpec& spec : op.attributes) {
      if (given.find(spec.name) == nullptr && round < spec.trials.size())
        varied.set(spec.name, spec.trials[round]);
    }
    if (varied == given) return trials;
    try {
      complete_attributes(op, varied, DType::f32);
      trials.push_back(std::move(varied));
    } catch (const Error&) {
      continue;  // this trial value does not go with a given one
    }
  }
}

bool calls_for_floor(const Op& used) {
  return used.contract.floor != Floor::none || is(used, Primitive::exp) || is(used, Primitive::erf) ||
         is(used, Primitive::erfc);
}

std::string replay_command(const Op& op, const Attributes& given, const Subject& subject,
                           std::optional<DType> dtype, const CheckOptions& options) {
  if (!subject.arguments) return fmt::format("the same call with seed {}", options.seed);
  std::vector<std::string> words{"prim check"};
  if (op.listed) words.push_back(op.name);
  if (!subject.arguments->empty()) words.push_back(*subject.arguments);
  if (dtype) words.push_back(fmt::format("--dtype {}", name_of(*dtype)));
  if (subject.device != Device::cpu) words.push_back(fmt::format("--device {}", name_of(subject.device)));
  for (const auto& [name, value] : given)
    words.push_back("--attr " + shell_word(name + "=" + to_string(value)));
  for (const Extents& shape : options.shapes) words.push_back("--shape " + to_string(shape));
  for (const std::string& assumption : options.assume) words.push_back("--assume " + shell_word(assumption));
  if (options.grad) words.push_back(fmt::format("--grad {}", *options.grad));
  if (options.exhaustive) words.emplace_back("--exhaustive");
  if (options.strict) words.emplace_back("--strict");
  words.push_back(fmt::format("--seed {}", options.seed));
  return join(words, " ");
}

std::string shell_word(std::string_view word) {
  constexpr std::string_view plain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
  if (!word.empty() && word.find_first_not_of(plain) == std::string_view::npos) return std::string(word);
  std::string result = "'";
  for (const char letter : word) result += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return result + "'";
}

}  // namespace prim
