#include "prim/ir/catalogue.h"

#include "prim/ir/text.h"

namespace prim {

Op& Catalogue::add(Op op) {
  std::vector<std::string> names = op.aliases;
  names.push_back(op.name);
  for (const std::string& name : names) {
    if (find(name) != nullptr) fail("there is already an op named {}", quoted(name));
  }
  if (op.is_primitive() ? op.opcode != std::ssize(ops_) : !op.rule) {
    fail("{}: an op needs a rule, unless it is the next primitive", op.name);
  }
  if (op.inputs.empty() && !(op.form == Form::general && op.infer)) fail("{}: an op needs inputs", op.name);
  for (const std::string& name : names) places_.emplace(lowercase(name), ops_.size());
  return ops_.emplace_back(std::move(op));
}

const Op* Catalogue::find(std::string_view name) const {
  const auto found = places_.find(lowercase(name));
  return found == places_.end() ? nullptr : &ops_[found->second];
}

size_t Catalogue::place_of(std::string_view name) const {
  if (const auto found = places_.find(lowercase(name)); found != places_.end()) return found->second;
  std::vector<std::string> choices;
  for (const Op* op : listed()) {
    choices.push_back(op->name);
    choices.insert(choices.end(), op->aliases.begin(), op->aliases.end());
  }
  throw unknown_name("op", name, choices);
}

const Op& Catalogue::at(std::string_view name) const { return ops_[place_of(name)]; }

Op& Catalogue::edit(std::string_view name) {
  edition_ = std::make_shared<char>();
  return ops_[place_of(name)];
}

std::vector<const Op*> Catalogue::listed() const {
  std::vector<const Op*> result;
  for (const Op& op : ops_) {
    if (op.listed) result.push_back(&op);
  }
  return result;
}

}  // namespace prim
