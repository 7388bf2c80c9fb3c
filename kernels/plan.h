// A call's operands, checked and laid out for the drivers of any device.
#pragma once

#include <string_view>

#include "prim/kernels/axes.h"
#include "prim/kernels/kernel.h"

namespace prim {

// Operands are numbered with the inputs first. The axes run in the order of the first output's memory.
struct MapPlan {
  int inputs, outputs;
  const Tensor* operands[max_operands];
  Axes axes;
};

// For inputs of one float type, and outputs of that type or, from a comparison, of bool.
MapPlan plan_formula(std::string_view op, const KernelCall& call, int inputs, int outputs, bool comparison);
MapPlan plan_where(const KernelCall& call);
MapPlan plan_convert(const KernelCall& call);

enum class Reduction : uint8_t { sum, amax };

// Which axes fall in which group depends on the shape alone.
struct ReducePlan {
  enum Operand { x, result };

  const Tensor* operands[2];
  Axes outer;    // the kept axes before the last reduced one
  Axes reduced;  // the result's strides are 0
  Axes columns;  // the kept axes after it
};

ReducePlan plan_reduce(Reduction reduction, const KernelCall& call);

}  // namespace prim
