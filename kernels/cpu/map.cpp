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
constexpr int64_t narrow_step = 64;     // what a loop over 16-bit elements takes at a time
constexpr int64_t long_row = 128;       // shorter rows are gathered into runs, not looped over one by one

void repeat_over_granule(const std::byte* element, int64_t size, std::byte* to) {
  with_bits_type(size, [&](auto bits) {
    std::memcpy(&bits, element, sizeof bits);
    for (int64_t i = 0; i < granule; ++i) std::memcpy(to + i * sizeof bits, &bits, sizeof bits);
  });
}

class Mapper {
 public:
  Mapper(const MapPlan& plan, Loop<Block> loop, const void* op, bool widen, Loop<Block> narrow_loop = nullptr)
      : plan_(plan), loop_(loop), narrow_loop_(narrow_loop), op_(op) {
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
        const int64_t length = stretch_from(first, last - first);
        first += fits_narrow_loop(first, length) ? run_narrow(first, length) : run_block(first, length);
      }
      if (stream_) finish_streaming();
    });
  }

 private:
  const Sequence& output(int k) const { return operands_[plan_.inputs + k]; }

  // As far as the end of a long row or, before streaming, the start of a cache line.
  int64_t stretch_from(int64_t first, int64_t length) const {
    const int64_t row = plan_.axes.inner().size;
    if (plan_.axes.rank > 1 && row >= long_row) length = std::min(length, row - first % row);
    if (stream_ && output(0).is_dense(first, std::min(length, stage_length))) {
      const auto bytes_to_line =
          static_cast<int64_t>(-reinterpret_cast<uintptr_t>(output(0).address(first)) % cache_line);
      if (bytes_to_line > 0) length = std::min(length, divide_up(bytes_to_line, output(0).stored_size()));
    }
    return length;
  }

  // Whether a loop can reach every operand where it is stored.
  bool needs_no_gathering(int64_t first, int64_t length) const {
    for (int k = 0; k < plan_.inputs + plan_.outputs; ++k) {
      const bool repeated = k < plan_.inputs && operands_[k].is_constant(first, length);
      if (!repeated && !operands_[k].is_dense(first, length)) return false;
    }
    return true;
  }

  bool fits_narrow_loop(int64_t first, int64_t length) const {
    return narrow_loop_ != nullptr && length >= narrow_step && needs_no_gathering(first, length);
  }

  // Both run some of a stretch, and say how much.
  int64_t run_narrow(int64_t first, int64_t length) const {
    uint16_t repeats[max_inputs][narrow_step];
    Block block{op_, length / narrow_step * narrow_step, {}, {}, {}, stream_, plan_.operands[0]->dtype};
    for (int k = 0; k < plan_.inputs; ++k) {
      const auto* elements = reinterpret_cast<const uint16_t*>(operands_[k].address(first));
      const bool repeated = operands_[k].is_constant(first, length);
      if (repeated) std::ranges::fill(repeats[k], *elements);
      block.inputs[k] = repeated ? repeats[k] : elements;
      block.index_masks[k] = repeated ? 0 : -1;
    }
    for (int k = 0; k < plan_.outputs; ++k) {
      block.outputs[k] = output(k).address(first);
      block.stream &= starts_cache_line(block.outputs[k]);
    }
    narrow_loop_(block);
    return block.count;
  }

  // Whole granules, or less than one.
  int64_t run_block(int64_t first, int64_t length) const {
    if (length > stage_length && (operands_[0].widens() || !needs_no_gathering(first, length)))
      length = stage_length;
    if (length > granule) length -= length % granule;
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
    return length;
  }

  const MapPlan& plan_;
  Loop<Block> loop_, narrow_loop_;
  const void* op_;
  Sequence operands_[max_operands];
  bool stream_;
};

}  // namespace

void run(const MapPlan& plan, const OpLoops& loops, const void* op) {
  const DType dtype = plan.operands[0]->dtype;
  Mapper(plan, loops.map[dtype == DType::f64 ? 1 : 0], op, true, size_of(dtype) == 2 ? loops.narrow : nullptr)
      .run();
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
