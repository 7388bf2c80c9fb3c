// The ops that a graph may use.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "prim/ir/op.h"

namespace prim {

// A copy is independent: edit it to override a rule or a VJP, or add composites of your own. Rules call each
// other by name, so an override reaches every rule that uses the op.
class Catalogue {
 public:
  // Refuses a name or alias that is taken. Primitives come first, in the order of their opcodes.
  Op& add(Op op);

  // By name or alias, in either case. `at` refuses an unknown name, and suggests the nearest.
  const Op* find(std::string_view name) const;
  const Op& at(std::string_view name) const;
  Op& edit(std::string_view name);

  const Op& primitive(int opcode) const { return ops_.at(opcode); }
  // The ops that users are shown, in the order they were declared.
  std::vector<const Op*> listed() const;

  // Whether an op of `original` means the same here: this is it or a copy of it, with no edit to either
  // since.
  bool extends(const Catalogue& original) const { return edition_ == original.edition_; }

 private:
  size_t place_of(std::string_view name) const;

  std::deque<Op> ops_;  // a deque, because nodes point at its elements
  std::map<std::string, size_t, std::less<>> places_;
  std::shared_ptr<const char> edition_ = std::make_shared<char>();  // only its address counts
};

}  // namespace prim
