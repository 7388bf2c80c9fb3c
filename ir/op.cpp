#include "prim/ir/op.h"

#include <algorithm>
#include <cmath>

#include "prim/ir/text.h"

namespace prim {
namespace {

std::vector<std::string> choices_of(const AttributeSpec& spec) {
  std::vector<std::string> choices{to_string(spec.fallback)};
  for (const Attribute& trial : spec.trials) choices.push_back(to_string(trial));
  return choices;
}

bool is_nan(const Attribute& attribute) {
  const auto* number = std::get_if<double>(&attribute);
  return number != nullptr && std::isnan(*number);
}

Attribute in_declared_type(const Op& op, const AttributeSpec& spec, const Attribute& given) {
  if (const auto* integer = std::get_if<int64_t>(&given)) {
    if (std::holds_alternative<double>(spec.fallback)) return static_cast<double>(*integer);
    if (std::holds_alternative<std::vector<int64_t>>(spec.fallback)) return std::vector<int64_t>{*integer};
  }
  if (given.index() != spec.fallback.index()) {
    fail("{}: {} cannot be {}; it takes a value such as {}", op.name, spec.name, to_string(given),
         to_string(spec.fallback));
  }
  if (is_nan(given) && std::ranges::none_of(spec.trials, is_nan))
    fail("{}: {} cannot be NaN", op.name, spec.name);
  if (const auto* text = std::get_if<std::string>(&given); text != nullptr && !spec.trials.empty()) {
    const std::vector<std::string> choices = choices_of(spec);
    if (std::ranges::count(choices, *text) == 0) {
      throw unknown_name(fmt::format("{} {}", op.name, spec.name), *text, choices);
    }
  }
  return given;
}

// A backward op takes its cotangent last, however many of the inputs before it are given.
const Input& declaration_of(const Instance& instance, size_t place) {
  const std::vector<Input>& inputs = instance.op.inputs;
  if (inputs.back().optional || inputs.back().repeats) return instance.op.input(place);
  return place + 1 == instance.operands.size() ? inputs.back() : inputs[std::min(place, inputs.size() - 2)];
}

// The first operand that is not a mask, if there is one, once the others are seen to fit it.
const TensorType& leading_type(const Instance& instance) {
  const Op& op = instance.op;
  size_t first = 0;
  while (first + 1 < instance.operands.size() && declaration_of(instance, first).boolean) ++first;
  const TensorType& lead = instance.operands[first];
  const Input& leader = declaration_of(instance, first);
  if (!op.is_primitive() && !op.integers && !is_float(lead.dtype) && !leader.boolean && !leader.dtype) {
    fail("{}: {} is {}; it must be a float type", op.name, leader.name, name_of(lead.dtype));
  }
  const size_t axis = op.form == Form::rowwise ? row_axis(op, instance.attributes, lead.shape.rank()) : 0;
  for (size_t i = 0; i < instance.operands.size(); ++i) {
    const Input& input = declaration_of(instance, i);
    const TensorType& type = instance.operands[i];
    if (input.per_column && type.shape != Shape{lead.shape[axis]}) {
      fail("{}: {} has shape {}, but the normalised axis of {} has {} elements", op.name, input.name,
           to_string(type.shape), leader.name, to_string(lead.shape[axis]));
    }
    const TensorType expected{input.boolean ? DType::boolean : input.dtype.value_or(lead.dtype),
                              input.per_column ? type.shape : lead.shape};
    if (type != expected) {
      fail("{}: {} is {}, but must be {} to go with {}", op.name, input.name, to_string(type),
           to_string(expected), leader.name);
    }
  }
  return lead;
}

void require_input_count(const Op& op, size_t given) {
  const size_t least = op.required_inputs();
  const bool unbounded = std::ranges::any_of(op.inputs, &Input::repeats);
  if (given >= least && (unbounded || given <= op.inputs.size())) return;
  const std::string most = unbounded                  ? " or more"
                           : least < op.inputs.size() ? fmt::format(" to {}", op.inputs.size())
                                                      : "";
  fail("{}: takes {}{} inputs, but {} were given", op.name, least, most, given);
}

// What an op inside the rule refuses is refused in the name of the op that the user called.
std::vector<TensorType> types_by_rule(const Instance& instance) {
  Builder scratch(instance.catalogue);
  Values operands;
  for (const TensorType& type : instance.operands) operands.push_back(scratch.input("", type));
  std::vector<TensorType> types;
  try {
    for (const Value result : instance.op.rule(operands, instance.attributes)) types.push_back(result.type());
  } catch (const Error& error) {
    std::string_view cause = error.what();
    const size_t colon = cause.find(": ");
    if (colon != std::string_view::npos && colon < cause.find(' ')) cause.remove_prefix(colon + 2);
    fail("{}: {}", instance.op.name, cause);
  }
  return types;
}

}  // namespace

bool Op::runs_in_place() const { return in_place || (form != Form::general && !infer && !inputs[0].boolean); }

size_t Op::required_inputs() const { return std::ranges::find_if(inputs, &Input::optional) - inputs.begin(); }

std::vector<TensorType> result_types(const Instance& instance) {
  const Op& op = instance.op;
  if (instance.regions.empty()) require_input_count(op, instance.operands.size());
  if (op.form == Form::general) return op.infer ? op.infer(instance) : types_by_rule(instance);
  if (op.form == Form::rowwise && op.infer) return op.infer(instance);
  const TensorType& lead = leading_type(instance);
  return op.infer ? op.infer(instance) : std::vector{lead};
}

const AttributeSpec* find_attribute(const Op& op, std::string_view name) {
  const auto found = std::ranges::find_if(op.attributes, [&](const AttributeSpec& spec) {
    return spec.name == name || std::ranges::count(spec.aliases, name) != 0;
  });
  return found == op.attributes.end() ? nullptr : &*found;
}

const AttributeSpec& attribute_spec(const Op& op, std::string_view name) {
  if (const AttributeSpec* spec = find_attribute(op, name)) return *spec;
  std::vector<std::string> names;
  for (const AttributeSpec& spec : op.attributes) names.push_back(spec.name);
  throw unknown_name(op.name + " attribute", name, names);
}

Attributes complete_attributes(const Op& op, const Attributes& given, DType dtype) {
  Attributes complete;
  for (const AttributeSpec& spec : op.attributes) {
    complete.set(spec.name, spec.fallback_for != nullptr ? spec.fallback_for(dtype) : spec.fallback);
  }
  for (const auto& [name, value] : given) {
    const AttributeSpec& spec = attribute_spec(op, name);
    complete.set(spec.name, in_declared_type(op, spec, value));
  }
  if (op.validate) op.validate(complete);
  return complete == given ? given : complete;  // which shares their entries
}

Attribute parse_attribute(const Op& op, const AttributeSpec& spec, std::string_view text) {
  const std::string what = fmt::format("{}: {}", op.name, spec.name);
  return std::visit(
      [&]<class T>(const T& /*fallback*/) -> Attribute {
        if constexpr (std::is_same_v<T, bool>) {
          return parse_bool(text, what);
        } else if constexpr (std::is_same_v<T, int64_t>) {
          return parse_integer(text, what);
        } else if constexpr (std::is_same_v<T, std::string>) {
          return spec.trials.empty() ? std::string(text) : lowercase(text);
        } else if constexpr (std::is_same_v<T, DType>) {
          return parse_dtype(text);
        } else if constexpr (std::is_same_v<T, Shape>) {
          return Shape::of(parse_extents(text));
        } else if constexpr (std::is_same_v<T, std::vector<int64_t>>) {
          if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
          T items;
          for (const std::string& item : split(text, ',')) items.push_back(parse_integer(item, what));
          return items;
        } else {
          return T(parse_number(text, what));
        }
      },
      spec.fallback);
}

size_t row_axis(const Op& op, const Attributes& attributes, size_t rank) {
  const auto* dim = std::get_if<int64_t>(attributes.find("dim"));
  if (const auto* dims = std::get_if<std::vector<int64_t>>(attributes.find("dim"))) {
    if (dims->size() != 1)
      fail("{}: rows lie along one axis, but dim is {}", op.name, to_string(Attribute(*dims)));
    dim = dims->data();
  }
  return normalise_axis(dim != nullptr ? *dim : -1, rank, op.name);
}

}  // namespace prim
