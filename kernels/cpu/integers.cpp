// The elementwise primitives on integers and masks, as loops for the elementwise driver.
#include "prim/kernels/walks/integers.h"

#include "prim/kernels/cpu/drivers.h"

namespace prim::cpu {
namespace {

using walks::IntegerOp;

template <IntegerOp op, class T>
void integer_loop(const Block& work) {
  using Result = std::conditional_t<walks::compares(op), Bool, T>;
  const Block block = work;
  const auto limits = *static_cast<const walks::Limits*>(block.op);
  for (int64_t i = 0; i < block.count; ++i) {
    const auto input = [&](int k) {
      return convert_element<int64_t>(static_cast<const T*>(block.inputs[k])[i & block.index_masks[k]]);
    };
    static_cast<Result*>(block.outputs[0])[i] =
        convert_element<Result>(walks::integer_result(op, input(0), input(1), limits));
  }
}

template <class T, size_t... ops>
Loop<Block> loop_among(IntegerOp op, std::index_sequence<ops...> /*all*/) {
  if constexpr (std::is_floating_point_v<T> || is_16_bit_float<T>) {
    return nullptr;
  } else {
    constexpr Loop<Block> loops[] = {integer_loop<static_cast<IntegerOp>(ops), T>...};
    return loops[static_cast<size_t>(op)];
  }
}

}  // namespace

void map_integers(IntegerOp op, const KernelCall& call) {
  const MapPlan plan = walks::plan_integers(op, call);
  const walks::Limits limits = walks::Limits::of(call.inputs[0].dtype);
  OpLoops loops{};
  loops.map[0] = with_element_type(call.inputs[0].dtype, [&](auto element) {
    return loop_among<decltype(element)>(op, std::make_index_sequence<walks::integer_op_names.size()>());
  });
  run(plan, loops, &limits);
}

}  // namespace prim::cpu
