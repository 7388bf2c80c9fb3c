#include "prim/formats/paddle/call.h"

#include <cmath>

#include "prim/ir/text.h"

namespace prim::paddle {
namespace {

double number_of(json::View attribute) {
  const auto special = attribute.find("VD");
  return special ? parse_number(special->text(), "a number") : attribute["D"].number();
}

}  // namespace

Item Item::list_of(const Values& values) {
  Item item;
  item.list.emplace(values.begin(), values.end());
  return item;
}

Call::Call(Model& model, Builder& builder, Items operands, json::View attributes)
    : model_(model), builder_(builder), operands_(std::move(operands)) {
  for (const json::View each : attributes.list()) {
    if (!attributes_.emplace(each["N"].text(), each["AT"]).second) each.refuse("repeats an attribute");
    unread_.insert(each["N"].text());
  }
  ignore({"struct_name", "place", "stop_gradient", "persistable", "op_callstack", "op_role", "chunk_id",
          "op_namescope", "op_device", "origin_id", "is_inplace", "use_cudnn"});
}

Value Call::table(Tensor tensor) const {
  std::string name = fmt::format("constant_{}", model_.parameters.size());
  while (std::ranges::count(builder_.graph().input_names, name) != 0) name += '_';
  const TensorType type{tensor.dtype, Shape::of(tensor.sizes)};
  model_.parameters.emplace(name, std::move(tensor));
  return builder_.input(name, type);
}

bool Call::has(size_t place) const {
  return place < count() && (operands_[place].value.exists() || operands_[place].list);
}

const Item& Call::item(size_t place) const {
  if (!has(place)) fail("operand {} is missing, or is a result that is not supported", place);
  return operands_[place];
}

Value Call::operator[](size_t place) const {
  if (item(place).list) fail("operand {} is a list, but must be a tensor", place);
  return item(place).value;
}

const Items& Call::items(size_t place) const {
  if (!item(place).list || item(place).list->empty()) fail("operand {} must be a list of tensors", place);
  return *item(place).list;
}

Values Call::values(size_t place) const {
  Values all;
  for (const Item& each : items(place)) all.push_back(each.value);
  return all;
}

std::optional<Dims> Call::known(size_t place) const {
  if (!item(place).list) return item(place).integers;
  Dims all;
  for (const Item& each : *item(place).list) {
    if (!each.integers) return std::nullopt;
    all.insert(all.end(), each.integers->begin(), each.integers->end());
  }
  return all;
}

Dims Call::dims(size_t place) const {
  if (const auto whole = item(place).number;
      whole && *whole == std::trunc(*whole) && std::abs(*whole) < 0x1p53)
    return {static_cast<int64_t>(*whole)};
  std::optional<Dims> all = known(place);
  if (!all) fail("operand {} gives sizes or axes, so it must follow from the inputs' shapes alone", place);
  return std::move(*all);
}

Axes Call::integers(size_t place) const {
  Axes all;
  for (const Dim& dim : dims(place)) {
    if (!dim.as_constant()) fail("operand {} must be a constant, but holds {}", place, to_string(dim));
    all.push_back(*dim.as_constant());
  }
  return all;
}

int64_t Call::integer(size_t place) const {
  const Axes all = integers(place);
  if (all.size() != 1) fail("operand {} must be one number", place);
  return all[0];
}

double Call::number(size_t place) const {
  return item(place).number ? *item(place).number : static_cast<double>(integer(place));
}

json::View Call::attribute(std::string_view name) const {
  if (!has(name)) fail("it has no attribute '{}'", name);
  unread_.erase(name);
  return attributes_.at(name);
}

bool Call::flag(std::string_view name) const { return has(name) && attribute(name)["D"].boolean(); }
int64_t Call::integer(std::string_view name) const { return attribute(name)["D"].integer(); }
double Call::number(std::string_view name) const { return number_of(attribute(name)); }
std::string Call::text(std::string_view name) const { return std::string(attribute(name)["D"].text()); }

Axes Call::integers(std::string_view name) const {
  const json::View payload = attribute(name)["D"];
  if (!payload.is_list()) return {payload.integer()};
  Axes all;
  for (const json::View each : payload.list()) all.push_back((each.is_object() ? each["D"] : each).integer());
  return all;
}

std::vector<double> Call::numbers(std::string_view name) const {
  std::vector<double> all;
  for (const json::View each : attribute(name)["D"].list())
    all.push_back(each["#"].text() == "0.a_bool" ? static_cast<double>(each["D"].boolean())
                                                 : number_of(each));
  return all;
}

std::optional<DType> Call::dtype(std::string_view name) const {
  if (!has(name) || text(name).starts_with("Undefined")) return std::nullopt;
  return parse_dtype(text(name));
}

void Call::ignore(std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) unread_.erase(name);
}

void Call::unsupported(std::string_view name, const Attribute& value) {
  fail("the attribute {}={} is not supported", name, to_string(value));
}

void Call::require_all_read() const {
  if (!unread_.empty()) fail("the attribute {} is not supported", prim::quoted(*unread_.begin()));
}

void add(Translations& ops, Entries entries) {
  for (const auto& [name, translate] : entries) ops.emplace(name, translate);
}

Values applied(std::string_view op, const Values& operands, const Attributes& attributes) {
  if (operands.empty()) fail("it has no operand");
  return call(operands[0].builder().catalogue().at(op),
              std::vector<Operand>(operands.begin(), operands.end()), attributes);
}

Item item_of(Builder& builder, DType dtype, const Dims& elements, bool scalar) {
  Values parts;
  for (const Dim& element : elements) {
    const auto constant = element.as_constant();
    parts.push_back(constant ? full(builder, {dtype, {}}, static_cast<double>(*constant))
                             : convert(size_value(builder, element), dtype));
  }
  if (scalar) return {parts.at(0), elements};
  return {parts.empty() ? full(builder, {dtype, {0}}, 0) : applied("stack", parts)[0], elements};
}

}  // namespace prim::paddle
