// From an op's struct to the plan of a call, for any device.
#pragma once

#include "prim/kernels/ops/row_op.h"
#include "prim/kernels/plan.h"

namespace prim {

template <class Op>
concept IsRowOp = requires { Op::parameters; };

template <class Op>
concept IsComparison = std::is_base_of_v<ops::Comparison, Op>;

template <bool backward, class Op>
auto plan_call(const Op& op, const KernelCall& call) {
  if constexpr (IsRowOp<Op>) {
    return plan_rows(Op::name, call, op.axis, Op::parameters, backward);
  } else {
    using Pass = ops::Pass<Op, backward>;
    return plan_formula(Op::name, call, Pass::inputs, Pass::outputs, IsComparison<Op>);
  }
}

}  // namespace prim
