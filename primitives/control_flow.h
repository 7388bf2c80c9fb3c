// Branches and loops. A region sees nothing but its op's operands, so whatever it needs is passed in.
#pragma once

#include "prim/primitives/value.h"

namespace prim {

// `if` takes a mask of rank 0 and then its regions' inputs. Both regions give results of the same types.
Op declare_conditional();
// `while` takes the values that it carries and then those that it only reads, and gives the former. Both
// regions take them all: the first gives a mask of rank 0, and the second the next carried values, in their
// old types.
Op declare_loop();

inline bool is_control_flow(const Op& op) {
  return is(op, Primitive::conditional) || is(op, Primitive::loop);
}

// One list of operands from several.
Values joined(std::initializer_list<Values> parts);

// Builds a region from the values that stand for the operands.
using Body = std::function<Values(const Values& operands)>;

std::shared_ptr<const Graph> region_of(const Values& operands, const Body& body);

Values conditional(Value condition, const Values& operands, const Body& if_true, const Body& if_false);

// Both functions get `carried` and then `fixed`.
Values loop(const Values& carried, const Values& fixed, const std::function<Value(const Values&)>& goes_on,
            const Body& step);

}  // namespace prim
