// From an op's struct to the plan of a call, for any device.
#pragma once

#include "prim/kernels/plan.h"
#include "prim/kernels/row_plan.h"

namespace prim {

template <class Op>
concept IsRowOp = std::is_base_of_v<ops::RowOp, Op>;

template <class Op>
concept IsComparison = std::is_base_of_v<ops::Comparison, Op>;

template <bool backward, class Op>
auto plan_call(const Op& /*op*/, const KernelCall& call) {
  if constexpr (IsRowOp<Op>) {
    return plan_rows(Op::name, call, Op::form, backward);
  } else {
    using Pass = ops::Pass<Op, backward>;
    return plan_formula(Op::name, call, Pass::inputs, Pass::outputs, IsComparison<Op>);
  }
}

}  // namespace prim
