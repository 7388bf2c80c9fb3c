// The loops of a family of ops. Loops copy their work first: a vector store may alias anything else.
#pragma once

#include "prim/kernels/cpu/isa/lanes.h"
#include "prim/kernels/cpu/isa/row.h"

namespace prim::cpu::PRIM_ISA {

template <class Op, bool backward, class T>
struct MapLoop {
  static void run(const Block& work) {
    using Pass = ops::Pass<Op, backward>;
    const Block block = work;
    const Op op = *static_cast<const Op*>(block.op);
    for (int64_t i = 0; i < block.count; i += Lanes<T>::width) {
      Lanes<T> inputs[Pass::inputs];
      PRIM_UNROLL
      for (int k = 0; k < Pass::inputs; ++k) inputs[k] = Lanes<T>::load(input_at<T>(block, k, i));
      const auto result = Pass::apply(op, inputs);
      if constexpr (Pass::outputs == 1) {
        result.store(output_at<T>(block, 0, i), block.stream);
      } else {
        result.first.store(output_at<T>(block, 0, i), block.stream);
        result.second.store(output_at<T>(block, 1, i), block.stream);
      }
    }
  }
};

template <class Op, bool backward, class T>
void row_loop(const Rows& work) {
  const Rows rows = work;
  const Op op = *static_cast<const Op*>(rows.op);
  for (int64_t index = 0; index < rows.count; ++index) {
    Row<T, Op::parameters, backward> row(rows, index);
    ops::apply_to_row<backward>(op, row);
  }
}

template <class Op, bool backward>
consteval OpLoops loops_of() {
  if constexpr (backward && !Op::has_gradient) {
    return {};
  } else if constexpr (IsRowOp<Op>) {
    return {.rows = {row_loop<Op, backward, float>, row_loop<Op, backward, double>}};
  } else {
    return {.map = {MapLoop<Op, backward, float>::run, MapLoop<Op, backward, double>::run}};
  }
}

template <class Family>
const OpLoops& op_loops(size_t index, bool backward) {
  return [&]<class... Ops>(ops::List<Ops...>) -> const OpLoops& {
    static constexpr OpLoops table[][2] = {{loops_of<Ops, false>(), loops_of<Ops, true>()}...};
    return table[index][backward ? 1 : 0];
  }(Family());
}

}  // namespace prim::cpu::PRIM_ISA
