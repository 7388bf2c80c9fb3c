#include "prim/kernels/kernel.h"

#include <map>
#include <string>

#include "prim/kernels/cpu/dispatch.h"
#include "prim/kernels/cpu/drivers.h"
#include "prim/kernels/cuda/kernels.h"
#include "prim/kernels/cuda/runtime.h"
#include "prim/kernels/walks/integers.h"
#include "prim_families.h"

namespace prim {
namespace {

struct Entry {
  Kernel cpu = nullptr, cuda = nullptr;
};

using Table = std::map<std::string, Entry, std::less<>>;

template <class Family, size_t index, class Op, bool backward>
void cpu_kernel(const KernelCall& call) {
  const Op op = ops::with_attributes<Op>(call.attributes);
  cpu::run(plan_call<backward>(op, call), PRIM_ON_ACTIVE_ISA(op_loops<Family>(index, backward)), &op);
}

// A primitive that also takes integers.
template <class Family, size_t index, class Op, Device device>
void numeric_kernel(const KernelCall& call) {
  constexpr walks::IntegerOp op = *walks::integer_op(Op::name);
  const bool floats = is_float(walks::first_dtype(call));
  if constexpr (device == Device::cpu) {
    floats ? cpu_kernel<Family, index, Op, false>(call) : cpu::map_integers(op, call);
  } else if constexpr (cuda::is_built) {
    floats ? cuda::op_kernel<Family>(index, false)(call) : cuda::map_integers(op, call);
  }
}

template <Reduction reduction>
void cpu_reduction(const KernelCall& call) {
  is_float(walks::first_dtype(call)) ? cpu::reduce(reduction, call) : cpu::reduce_integers(reduction, call);
}

template <class Family, size_t index, class Op, bool backward>
Entry entry_for() {
  if constexpr (!backward && walks::integer_op(Op::name).has_value()) {
    return {numeric_kernel<Family, index, Op, Device::cpu>,
            cuda::is_built ? numeric_kernel<Family, index, Op, Device::cuda> : nullptr};
  }
  Entry entry{cpu_kernel<Family, index, Op, backward>};
  if constexpr (cuda::is_built) entry.cuda = cuda::op_kernel<Family>(index, backward);
  return entry;
}

template <class Family, size_t index, class Op>
void add_op(Table& table) {
  table[Op::name] = entry_for<Family, index, Op, false>();
  if constexpr (Op::has_gradient)
    table[Op::name + std::string("_backward")] = entry_for<Family, index, Op, true>();
}

template <class... Ops>
void add_family(Table& table, ops::List<Ops...>) {
  [&]<size_t... indices>(std::index_sequence<indices...>) {
    (add_op<ops::List<Ops...>, indices, Ops>(table), ...);
  }(std::index_sequence_for<Ops...>());
}

template <class... Families>
Table make_table(ops::List<Families...>) {
  Table table;
  (add_family(table, Families()), ...);
  table["where"].cpu = cpu::where;
  table["convert"].cpu = cpu::convert;
  table["sum"].cpu = cpu_reduction<Reduction::sum>;
  table["amax"].cpu = cpu_reduction<Reduction::amax>;
  table["matmul"].cpu = cpu::matmul;
  table["conv2d"].cpu = cpu::conv2d;
  table["max_pool2d"].cpu = cpu::max_pool2d;
  for (const auto& [op, kernel] : cpu::walk_kernels()) table[op].cpu = kernel;
  if constexpr (cuda::is_built) {
    for (const auto& [op, kernel] : cuda::structural_kernels()) table[op].cuda = kernel;
  }
  return table;
}

}  // namespace

Kernel find_kernel(std::string_view op, Device device) {
  static const Table table = make_table(ops::Families());
  const auto found = table.find(op);
  if (found == table.end()) return nullptr;
  return device == Device::cpu ? found->second.cpu : found->second.cuda;
}

}  // namespace prim
