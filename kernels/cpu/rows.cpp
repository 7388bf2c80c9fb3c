// The row-wise driver. A row is never split among threads, and its loop always sees it as consecutive
// elements, so its result depends on nothing but its values.
#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include "prim/kernels/cpu/dispatch.h"
#include "prim/kernels/cpu/drivers.h"
#include "prim/kernels/cpu/parallel.h"
#include "prim/kernels/cpu/sequence.h"

namespace prim::cpu {
namespace {

// Memory for the length of a call. Each thread keeps a modest amount for each use, so small calls allocate
// none.
class Scratch {
 public:
  enum Use { whole_call, one_thread, use_count };

  Scratch(Use use, int64_t bytes) {
    constexpr int64_t most_kept = int64_t{8} << 20;
    thread_local struct {
      std::shared_ptr<void> memory;
      int64_t bytes = 0;
    } kept[use_count];
    if (bytes > most_kept) {
      own_ = allocate_host(bytes);
    } else if (bytes > kept[use].bytes) {
      kept[use] = {allocate_host(bytes), bytes};
    }
    next_ = static_cast<std::byte*>((own_ ? own_ : kept[use].memory).get());
  }

  static int64_t room(int64_t elements, int64_t size) {
    return divide_up(elements * size, 2 * cache_line) * 2 * cache_line;
  }
  static int64_t stage_room(int64_t elements, int64_t size) {
    return room(elements, size) + room(elements, 2);
  }

  std::byte* take(int64_t bytes) { return std::exchange(next_, next_ + bytes); }
  Stage take_stage(int64_t elements, int64_t size) {
    return {take(room(elements, size)), take(room(elements, 2))};
  }

 private:
  std::shared_ptr<void> own_;
  std::byte* next_;
};

void check_labels(const RowPlan& plan) {
  const Tensor& labels = *plan.operands[RowPlan::label];
  for_each_offset(labels.sizes, labels.strides, [&](int64_t offset) {
    const int64_t label = static_cast<const int64_t*>(labels.data)[offset];
    if (is_stray_label(label, plan.along.count, plan.ignored_label)) refuse_label(plan, label);
  });
}

// A granule of what stands for parameter k if it is not given.
template <class T>
const void* absent_parameter(int k) {
  static const std::vector<T> granules[] = {
      std::vector<T>(granule, static_cast<T>(ops::absent_parameter(0))),
      std::vector<T>(granule, static_cast<T>(ops::absent_parameter(1)))};
  return granules[k].data();
}

class RowRunner {
 public:
  RowRunner(const RowPlan& plan, const OpLoops& loops, const void* op)
      : plan_(plan),
        compute_(compute_type(plan.operands[RowPlan::x]->dtype)),
        size_(static_cast<int64_t>(size_of(compute_))),
        length_(plan.along.count),
        loop_(loops.rows[compute_ == DType::f64 ? 1 : 0]),
        elements_(plan.rows),
        common_{.op = op, .length = length_, .ignored_label = plan.ignored_label} {
    for (int axis = 0; axis < plan.along.rank; ++axis) elements_.append(plan.along.axes[axis]);
    const int64_t room = std::max<int64_t>(length_, 1);
    int64_t staged_rows = 0;
    for (int k = 0; k < RowPlan::operand_count; ++k) {
      if (plan.operands[k] == nullptr) continue;
      const Tensor& tensor = *plan.operands[k];
      operands_[k] = Sequence(tensor, plan.per_row[k] ? plan.rows : elements_, k, true);
      const bool consecutive = plan.per_row[k] || length_ == 1 || plan.along.inner().strides[k] == 1;
      const bool dense = consecutive && (plan.per_row[k] || plan.along.rank == 1 ||
                                         Sequence(tensor, plan.along, k, false).is_dense(0, length_));
      if (width(k) == 0 || (dense && !operands_[k].widens())) continue;
      staged_[k] = true;
      // Rows that run across memory are fetched a few cache lines' worth at a time, unless they are vast.
      const int64_t least = consecutive ? 1 : std::clamp<int64_t>((int64_t{1} << 22) / room, 1, 64);
      staged_rows = std::max({staged_rows, 2048 / room, least});
    }
    staged_rows_ = std::min(staged_rows, plan.rows.count);
    stream_ = !plan.per_row[RowPlan::result] &&
              worth_streaming(elements_.count, operands_[RowPlan::result].stored_size());
  }

  void run() {
    // Each group of rows has sums of its own for the parameters' gradients, so the shape fixes the groups.
    const auto sum_count = std::ssize(plan_.parameter_gradients);
    const int64_t rows = plan_.rows.count;
    const int64_t groups =
        sum_count == 0
            ? rows
            : std::clamp<int64_t>(std::min(rows / 16, elements_.count / (2 * elements_per_thread)), 1, 64);
    // A loop adds up all the sums that its op has, or none.
    const int64_t vector_bytes = Scratch::room(length_, size_);
    const int64_t group_bytes = (sum_count == 0 ? 0 : plan_.most_parameters) * vector_bytes;
    const int64_t staged = plan_.parameters.empty() ? 0 : length_;
    Scratch scratch(Scratch::whole_call, 2 * Scratch::stage_room(staged, size_) + groups * group_bytes);
    const Stage stages[] = {scratch.take_stage(staged, size_), scratch.take_stage(staged, size_)};
    std::byte* sums = scratch.take(groups * group_bytes);
    for (int k = 0; k < plan_.most_parameters; ++k) {
      if (k >= std::ssize(plan_.parameters)) {
        common_.parameters[k] =
            compute_ == DType::f64 ? absent_parameter<double>(k) : absent_parameter<float>(k);
        continue;
      }
      const Axes axes = axes_of_parameter(plan_.parameters[k]);
      common_.index_masks[k] = -1;
      common_.parameters[k] = Sequence(plan_.parameters[k], axes, 0, true).read(0, length_, stages[k]);
    }

    in_parallel(groups, elements_.count, [&](int64_t first, int64_t last) {
      if (sum_count == 0) return run_rows(first, last, common_);
      for (int64_t group = first; group < last; ++group) {
        Rows work = common_;
        std::memset(sums + group * group_bytes, 0, group_bytes);
        for (int k = 0; k < plan_.most_parameters; ++k)
          work.sums[k] = sums + group * group_bytes + k * vector_bytes;
        run_rows(rows * group / groups, rows * (group + 1) / groups, work);
      }
    });

    if (sum_count == 0) return;
    const auto add = PRIM_ON_ACTIVE_ISA(reduce_loops(Reduction::sum, compute_)).combine;
    for (int64_t group = 1; group < groups; ++group)
      add(sums, sums + group * group_bytes, group_bytes / size_);
    for (int64_t k = 0; k < sum_count; ++k) {
      const Axes axes = axes_of_parameter(plan_.parameter_gradients[k]);
      Sequence(plan_.parameter_gradients[k], axes, 0, true)
          .write(0, length_, sums + k * vector_bytes, stages[0].stored);
    }
  }

 private:
  // How many of an operand's elements go with each row.
  int64_t width(int k) const { return plan_.per_row[k] ? 1 : length_; }

  void run_rows(int64_t first, int64_t last, Rows work) const {
    const auto staged = [&](int k) { return staged_[k] ? staged_rows_ * width(k) : 0; };
    int64_t bytes = Scratch::room(length_, size_);
    for (int k = 0; k < RowPlan::operand_count; ++k) bytes += Scratch::stage_room(staged(k), size_);
    Scratch scratch(Scratch::one_thread, bytes);
    work.kept = scratch.take(Scratch::room(length_, size_));
    work.stream = stream_ && !staged_[RowPlan::result];
    Stage stages[RowPlan::operand_count];
    for (int k = 0; k < RowPlan::operand_count; ++k) stages[k] = scratch.take_stage(staged(k), size_);

    const Axes::Axis& across = plan_.rows.inner();
    for (; first < last; first += work.count) {
      work.count = std::min(last - first, across.size - first % across.size);
      if (staged_rows_ > 0) work.count = std::min(work.count, staged_rows_);
      for (int k = 0; k < RowPlan::operand_count; ++k) {
        if (plan_.operands[k] == nullptr) continue;
        work.pitches[k] = staged_[k] ? width(k) : across.strides[k];
        work.operands[k] = !staged_[k] ? plan_.operands[k]->address(plan_.rows.offset(first, k))
                           : k == RowPlan::result
                               ? stages[k].values
                               : operands_[k].read(first * width(k), work.count * width(k), stages[k]);
      }
      loop_(work);
      if (constexpr int k = RowPlan::result; staged_[k])
        operands_[k].write(first * width(k), work.count * width(k), stages[k].values, stages[k].stored,
                           stream_);
    }
    if (stream_) finish_streaming();
  }

  const RowPlan& plan_;
  DType compute_;
  int64_t size_, length_;
  Loop<Rows> loop_;
  Axes elements_;  // row after row
  Rows common_;
  Sequence operands_[RowPlan::operand_count];
  bool staged_[RowPlan::operand_count] = {};
  int64_t staged_rows_;
  bool stream_;
};

}  // namespace

void run(const RowPlan& plan, const OpLoops& loops, const void* op) {
  if (plan.operands[RowPlan::label] != nullptr) check_labels(plan);
  if (plan.along.count > 0 || plan.per_row[RowPlan::result]) RowRunner(plan, loops, op).run();
}

}  // namespace prim::cpu
