#include "prim/backends/compiler/functions.h"

#include "prim/backends/compiler/recorded.h"
#include "prim/kernels/cpu/dispatch.h"
#include "prim/kernels/math/logarithm.h"
#include "prim/kernels/math/power.h"
#include "prim_families.h"

namespace prim::compiler {
namespace {

using Run = std::function<void(std::byte*, int64_t)>;

struct Function {
  Id (*record)(const Attributes&, std::span<const Id> operands, DType dtype);
  Run (*loop)(const Attributes&, DType dtype);
};

using Table = std::map<std::string_view, Function>;

template <class Op, class T>
Id value_of(const Op& op, std::span<const Id> operands) {
  std::array<Recorded<T>, Op::arity> lanes;
  for (size_t k = 0; k < lanes.size(); ++k) lanes[k] = Recorded<T>::of(operands[k]);
  return std::apply([&](auto... x) { return op.value(x...).id; }, lanes);
}

Run run_of(const cpu::OpLoops& loops, std::shared_ptr<const void> op, DType dtype) {
  return [loop = loops.map[dtype == DType::f64 ? 1 : 0], op = std::move(op), dtype](std::byte* numbers,
                                                                                    int64_t count) {
    const auto bytes = count * static_cast<int64_t>(size_of(dtype));
    loop({.op = op.get(),
          .count = count,
          .inputs = {numbers, numbers + bytes},
          .index_masks = {-1, -1},
          .outputs = {numbers + 2 * bytes}});
  };
}

template <class Family, size_t index, class Op>
void enter(Table& table) {
  if constexpr (!Op::has_gradient && !IsRowOp<Op>) {
    table[Op::name] = {[](const Attributes& attributes, std::span<const Id> operands, DType dtype) {
                         const Op op = ops::with_attributes<Op>(attributes);
                         return dtype == DType::f32 ? value_of<Op, float>(op, operands)
                                                    : value_of<Op, double>(op, operands);
                       },
                       [](const Attributes& attributes, DType dtype) {
                         return run_of(PRIM_ON_ACTIVE_ISA(op_loops<Family>(index, false)),
                                       std::make_shared<Op>(ops::with_attributes<Op>(attributes)), dtype);
                       }};
  }
}

template <class... Ops>
void enter_family(Table& table, ops::List<Ops...> /*family*/) {
  [&]<size_t... indices>(std::index_sequence<indices...>) {
    (enter<ops::List<Ops...>, indices, Ops>(table), ...);
  }(std::index_sequence_for<Ops...>());
}

const Function& function_for(const Op& op) {
  static const Table table = []<class... Families>(ops::List<Families...>) {
    Table all;
    (enter_family(all, Families()), ...);
    return all;
  }(ops::Families());
  return table.at(op.name);
}

}  // namespace

std::optional<Recording> record(Code& code, const Dialect& dialect, const Op& op,
                                const Attributes& attributes, std::span<const Id> operands) {
  Recorder recorder(code, dialect);
  const Id result = function_for(op).record(attributes, operands, code[operands[0]].type);
  if (recorder.failed) return std::nullopt;
  return Recording{result, recorder.unusual};
}

Id record(Code& code, const Dialect& dialect, Special special, Id x) {
  Recorder recorder(code, dialect);
  const auto formula = [&](auto lanes) {
    return (special == Special::power_of_two ? lane::value_of(lane::scaled_exp2(lanes))
                                             : lane::log1p_of_fraction(lanes))
        .id;
  };
  return code[x].type == DType::f32 ? formula(Recorded<float>::of(x)) : formula(Recorded<double>::of(x));
}

LibraryLoop::LibraryLoop(const Op& op, const Attributes& attributes, DType dtype)
    : run_(function_for(op).loop(attributes, dtype)) {}

void LibraryLoop::run(const LibraryLoop* loop, std::byte* numbers, int64_t count) {
  loop->run_(numbers, count);
}

}  // namespace prim::compiler
