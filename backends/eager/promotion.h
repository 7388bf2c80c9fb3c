// The dtype in which a call is computed, where its operands leave that open.
#pragma once

#include "prim/primitives/value.h"

namespace prim::eager {

// An operand that is a plain number, and its place among all the operands.
struct Number {
  size_t place;
  double value;
  bool is_integer = false;  // as it was written: 2, but not 2.0
};

// A number takes the dtype of the arrays beside it. Where that would spoil it, as f16 does 1e-8 and an
// integer type any float, the op is computed in a float type that does not. Gives the dtype to round the
// results back to, if there is one.
std::optional<DType> make_room_for_numbers(const Op& op, Builder& builder, std::vector<Operand>& operands,
                                           std::span<const Number> numbers);

// Whether, as in PyTorch, the op takes integers and masks and gives f32: a quotient, or a function like exp.
bool gives_floats(const Op& op);
// The operands in f32, unless one is a float already.
std::vector<Operand> as_floats(std::span<const Operand> given);

}  // namespace prim::eager
