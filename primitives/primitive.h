// The closed set of ops that have no rule. A backend that implements these gets every other op.
#pragma once

#include "prim/ir/catalogue.h"

namespace prim {

enum class Primitive : uint8_t {
  // Values from nothing
  constant,
  dimension,
  iota,
  // Arithmetic
  add,
  sub,
  mul,
  div,
  neg,
  abs,
  floor,
  sqrt,
  copysign,
  fmod,
  maximum,
  minimum,
  // Functions
  exp,
  expm1,
  log2,
  log1p,
  erf,
  erfc,
  sin,
  cos,
  atan2,
  pow,
  erfinv,
  lgamma,
  polygamma,
  bessel_i,
  // Decisions
  lt,
  le,
  eq,
  where,
  // The same numbers, seen another way
  convert,
  stop_gradient,
  broadcast,
  reshape,
  transpose,
  slice,
  pad,
  // By index
  gather,
  scatter_add,
  argsort,
  // Scans
  linear_scan,
  running_max,
  // Control flow
  conditional,
  loop,
  // Reductions
  matmul,
  sum,
  amax,
};

void declare_primitives(Catalogue& catalogue);

// Refuses a composite.
Primitive primitive_of(const Op& op);

inline bool is(const Op& op, Primitive primitive) { return op.opcode == static_cast<int>(primitive); }

}  // namespace prim
