// Gives a program its loops: the passes over a row that its reductions call for.
#pragma once

#include "prim/backends/compiler/translate.h"

namespace prim::compiler {

struct Pass {
  std::vector<Id> before;    // what is worked out once for the row, ahead of the loop
  std::vector<Id> recalled;  // kept by an earlier pass
  std::vector<Id> body;
  std::vector<Id> reductions;
  std::vector<Id> kept;  // for a later pass
};

// The outputs are written in the last pass, or after it, so an output may lie over an input.
struct Schedule {
  std::vector<Id> once;  // for the whole call
  std::vector<Pass> passes;
  std::vector<Id> after;  // for the outputs that have one number a row
  std::vector<Id> kept;   // each needs room for a row
};

inline constexpr int always = -1;

// A value that a later pass needs is computed again, unless that takes more than `recompute` instructions.
Schedule schedule(const Program& program, int recompute);

}  // namespace prim::compiler
