// The operators and functions of a user's rule that are not ops of the catalogue.
#pragma once

#include <map>

#include "prim/primitives/value.h"

namespace prim {

struct RuleFunction {
  std::function<Value(const Values&)> apply;
  bool reduces = false;  // over the last axis
};

// By name and number of arguments.
const std::map<std::pair<std::string, size_t>, RuleFunction>& rule_functions();

// A whole or half-whole power, by multiplication, so that it is right for a negative base. Nothing for any
// other.
Value small_power(Value base, double exponent);

}  // namespace prim
