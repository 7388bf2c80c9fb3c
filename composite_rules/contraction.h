// Sums of products, lowered to the matmul primitive. `op` names the caller in errors.
#pragma once

#include "prim/composite_rules/networks.h"

namespace prim::networks {

// As numpy.matmul: a vector is a row on the left and a column on the right, and batch axes broadcast.
Value broadcast_matmul(std::string_view op, Value a, Value b);

// An operand with a label for each axis. Axes of one label move together.
struct Term {
  Value x;
  Integers labels;
};

// The product of the terms, summed over the labels that `result` lacks. Pairs are taken from left to right.
Value contract(std::string_view op, std::vector<Term> terms, const Integers& result);

Value einsum(std::string_view equation, const Values& operands);

}  // namespace prim::networks
