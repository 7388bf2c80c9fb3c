#include "prim/kernels/kernel.h"

#include <map>
#include <string>

#include "prim/kernels/cpu/dispatch.h"
#include "prim/kernels/cpu/drivers.h"
#include "prim/kernels/cuda/kernels.h"
#include "prim/kernels/cuda/runtime.h"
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

template <class Family, size_t index, class Op, bool backward>
Entry entry_for() {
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
  table["sum"].cpu = [](const KernelCall& call) { cpu::reduce(Reduction::sum, call); };
  table["amax"].cpu = [](const KernelCall& call) { cpu::reduce(Reduction::amax, call); };
  table["matmul"].cpu = cpu::matmul;
  table["gather"].cpu = cpu::gather;
  table["scatter_add"].cpu = cpu::scatter_add;
  if constexpr (cuda::is_built) {
    table["where"].cuda = cuda::where_kernel;
    table["convert"].cuda = cuda::convert_kernel;
    table["sum"].cuda = cuda::sum_kernel;
    table["amax"].cuda = cuda::amax_kernel;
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
