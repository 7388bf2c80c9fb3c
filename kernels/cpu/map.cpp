// The elementwise driver. Every element goes through the same loop, a tail by way of a padded copy, so a
// result cannot depend on where its element lies.
#include <algorithm>
#include <cstring>

#include "prim/kernels/cpu/dispatch.h"
#include "prim/kernels/cpu/drivers.h"
#include "prim/kernels/cpu/parallel.h"
#include "prim/kernels/cpu/sequence.h"
#include "prim/kernels/element.h"

namespace prim::cpu {
namespace {

constexpr int64_t stage_length = 1024;  // every operand's stage fits the first-level cache
constexpr int64_t long_row = 128;       // shorter rows are gathered into runs, not looped over one by one

void repeat_over_granule(const std::byte* element, int64_t size, std::byte* to) {
  with_bits_type(size, [&](auto bits) {
    std::memcpy(&bits, element, sizeof bits);
    for (int64_t i = 0; i < granule; ++i) std::memcpy(to + i * sizeof bits, &bits, sizeof bits);
  });
}

class Mapper {
 public:
  Mapper(const MapPlan& plan, Loop<Block> loop, const void* op, bool widen)
      : plan_(plan), loop_(loop), op_(op) {
    for (int k = 0; k < plan.inputs + plan.outputs; ++k) {
      operands_[k] = Sequence(*plan.operands[k], plan.axes, k, widen);
    }
    stream_ = worth_streaming(plan.axes.count * plan.outputs, output(0).stored_size());
  }

  void run() const {
    const int64_t count = plan_.axes.count;
    in_parallel(divide_up(count, stage_length), count, [&](int64_t first_task, int64_t last_task) {
      const int64_t last = std::min(last_task * stage_length, count);
      for (int64_t first = first_task * stage_length; first < last;) {
        const int64_t length = block_length(first, last - first);
        run_block(first, length);
        first += length;
      }
      if (stream_) finish_streaming();
    });
  }

 private:
  const Sequence& output(int k) const { return operands_[plan_.inputs + k]; }

  // Whole granules, or less than one.
  int64_t block_length(int64_t first, int64_t length) const {
    const int64_t row = plan_.axes.inner().size;
    if (plan_.axes.rank > 1 && row >= long_row) length = std::min(length, row - first % row);
    for (int k = 0; k < plan_.inputs + plan_.outputs && length > stage_length; ++k) {
      const bool repeated = k < plan_.inputs && operands_[k].is_constant(first, length);
      if (!repeated && !operands_[k].is_direct(first, length)) length = stage_length;
    }
    if (stream_ && output(0).is_dense(first, length)) {
      const auto bytes_to_line =
          static_cast<int64_t>(-reinterpret_cast<uintptr_t>(output(0).address(first)) % cache_line);
      if (bytes_to_line > 0) length = std::min(length, divide_up(bytes_to_line, output(0).stored_size()));
    }
    return length < granule ? length : length / granule * granule;
  }

  void run_block(int64_t first, int64_t length) const {
    StageMemory<stage_length> stages[max_operands];
    const bool padded = length < granule;
    Block block{op_, padded ? granule : length, {}, {}, {}, stream_};
    for (int k = 0; k < plan_.inputs; ++k) {
      const Sequence& input = operands_[k];
      std::byte* stage = stages[k].values;
      const bool repeated = input.is_constant(first, length);
      const std::byte* values = input.read(first, repeated ? 1 : length, stages[k]);
      if (repeated || padded) {
        // Padding repeats an element, so that it cannot send the loop down a slow path.
        std::byte* granule_stage = stage + granule * sizeof(double);
        repeat_over_granule(values, input.value_size(), granule_stage);
        if (!repeated) std::memcpy(granule_stage, values, length * input.value_size());
        values = granule_stage;
      }
      block.inputs[k] = values;
      block.index_masks[k] = repeated ? 0 : -1;
    }
    bool staged[max_outputs] = {};
    for (int k = 0; k < plan_.outputs; ++k) {
      staged[k] = padded || !output(k).is_direct(first, length);
      block.outputs[k] = staged[k] ? stages[max_inputs + k].values : output(k).address(first);
      block.stream &= !staged[k] && starts_cache_line(block.outputs[k]);
    }
    loop_(block);
    for (int k = 0; k < plan_.outputs; ++k) {
      const Stage stage = stages[max_inputs + k];
      if (staged[k]) output(k).write(first, length, stage.values, stage.stored, stream_);
    }
  }

  const MapPlan& plan_;
  Loop<Block> loop_;
  const void* op_;
  Sequence operands_[max_operands];
  bool stream_;
};

}  // namespace

void run(const MapPlan& plan, const OpLoops& loops, const void* op) {
  Mapper(plan, loops.map[plan.operands[0]->dtype == DType::f64 ? 1 : 0], op, true).run();
}

void where(const KernelCall& call) {
  const MapPlan plan = plan_where(call);
  Mapper(plan, PRIM_ON_ACTIVE_ISA(where_loop(size_of(call.outputs[0].dtype))), nullptr, false).run();
}

void convert(const KernelCall& call) {
  const MapPlan plan = plan_convert(call);
  Mapper(plan, PRIM_ON_ACTIVE_ISA(convert_loop(call.inputs[0].dtype, call.outputs[0].dtype)), nullptr, false)
      .run();
}

}  // namespace prim::cpu
