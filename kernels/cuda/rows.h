// The GPU's row-wise driver: a team for each row, from one thread up to a block. A row that fits is read once
// and held in the team's registers; a longer one is read again in each pass.
#pragma once

#include "prim/kernels/cuda/reduce.h"
#include "prim/kernels/family.h"

namespace prim::cuda {

inline constexpr int max_row_team = 512;  // leaves each thread 128 registers

template <class T>
inline constexpr int held_packs = sizeof(T) == 2 ? 2 : 4;

struct RowLayout {
  void* data[RowPlan::operand_count];
  Axes rows;
  Axes::Axis along;
  const void* parameters[2];
  int64_t parameter_strides[2];
  void* sums[2];  // of each parameter's gradient, a row for each team
  int team_size;
};

// The Row of ops/row_op.h. It goes from row to row, and carries the sums for the parameters' gradients.
template <class Thread, class T, int parameters, bool backward, bool held>
class Row {
 public:
  using Lane = LaneFor<T>;

  PRIM_INLINE Row(const RowLayout& layout, const Team<Thread>& team) : layout_(layout), team_(team) {
    each_slot([&](int slot, int64_t column, int count) {
      if constexpr (held && backward) load_parameters(held_[slot], column, count);
      each_sum(slot, column, count,
               [&](Lane& in_register, Lane& in_memory) { (held ? in_register : in_memory) = 0; });
    });
  }

  PRIM_INLINE void move_to(int64_t row) {
    layout_.rows.template locate<RowPlan::operand_count>(row, offsets_);
    if constexpr (held)
      each_slot([&](int slot, int64_t column, int count) { load_row(held_[slot], column, count); });
  }

  PRIM_INLINE void finish() {
    if constexpr (held) {
      each_slot([&](int slot, int64_t column, int count) {
        each_sum(slot, column, count, [](Lane& in_register, Lane& in_memory) { in_memory = in_register; });
      });
    }
  }

  PRIM_INLINE Lane length() const { return layout_.along.size; }

  template <class F>
  PRIM_INLINE auto sum(F f) {
    using Sum = decltype(f(Element()));
    return fold(f, Sum(), [](Sum a, Sum b) { return a + b; });
  }

  // The running maximum comes first, so it never takes a NaN, and members cannot disagree over one.
  template <class F>
  PRIM_INLINE Lane max(F f) {
    return fold(f, Lane(-lane::infinity), [](Lane a, Lane b) { return lane::at_least(a, b); });
  }

  template <class F>
  PRIM_INLINE auto keep(F f) {
    if constexpr (held) {
      each_pack([&](const Packs& packs, int slot, int64_t, int) {
        PRIM_UNROLL
        for (int j = 0; j < width; ++j) kept_[slot * width + j] = f(element(packs, slot, j));
      });
      return [this](Element at) { return kept_[at.index]; };
    } else {
      return f;
    }
  }

  template <class F>
  PRIM_INLINE void accumulate(F f) {
    each_pack([&](const Packs& packs, int slot, int64_t column, int count) {
      PRIM_UNROLL
      for (int j = 0; j < width; ++j) {
        if (j >= count) continue;
        const auto add = [&](int k, Lane term) {
          Lane& sum = held ? sums_[k][slot * width + j] : sums_in_memory(k)[column + j];
          sum = sum + term;
        };
        const auto terms = f(element(packs, slot, j));
        if constexpr (parameters == 1) {
          add(0, terms);
        } else {
          add(0, terms.first);
          add(1, terms.second);
        }
      }
    });
  }

  template <class F>
  PRIM_INLINE void write(F f) {
    // A forward pass uses the parameters only here, so until now they take no registers.
    if constexpr (held && !backward)
      each_slot([&](int slot, int64_t column, int count) { load_parameters(held_[slot], column, count); });
    each_pack([&](const Packs& packs, int slot, int64_t column, int count) {
      const auto results =
          Elements::of([&](int j) { return convert_element<T>(f(element(packs, slot, j)).raw); });
      results.store(address(RowPlan::result, column), layout_.along.strides[RowPlan::result], count);
    });
  }

 private:
  static constexpr int width = pack_length<T>;
  static constexpr int slots = held ? held_packs<T> : 1;
  using Element = ops::RowElement<Lane>;
  using Elements = Pack<T, width>;
  struct Packs {
    Elements x, dy, weight, bias;
  };

  // Calls visit(slot, column, count) for each of this thread's packs. Neighbouring threads take neighbours.
  template <class Visit>
  PRIM_INLINE void each_slot(Visit visit) const {
    if constexpr (held) {
      PRIM_UNROLL
      for (int slot = 0; slot < slots; ++slot) {
        const int column = (slot * team_.size() + team_.member()) * width;
        const int rest = static_cast<int>(layout_.along.size) - column;
        if (rest > 0) visit(slot, column, rest < width ? rest : width);
      }
    } else {
      PRIM_KEEP_LOOP
      for (int64_t column = team_.member() * width; column < layout_.along.size;
           column += team_.size() * width) {
        visit(0, column, count_before(layout_.along.size, column, width));
      }
    }
  }

  template <class Visit>
  PRIM_INLINE void each_pack(Visit visit) {
    each_slot([&](int slot, int64_t column, int count) {
      if constexpr (held) {
        visit(held_[slot], slot, column, count);
      } else {
        Packs packs{};
        load_row(packs, column, count);
        load_parameters(packs, column, count);
        visit(packs, slot, column, count);
      }
    });
  }

  template <class Visit>
  PRIM_INLINE void each_sum(int slot, int64_t column, int count, Visit visit) {
    if constexpr (backward && parameters > 0) {
      PRIM_UNROLL
      for (int k = 0; k < parameters; ++k) {
        PRIM_UNROLL
        for (int j = 0; j < width; ++j) {
          if (j < count) visit(sums_[k][slot * width + j], sums_in_memory(k)[column + j]);
        }
      }
    }
  }

  template <class F, class Value, class Combine>
  PRIM_INLINE Value fold(F f, Value total, Combine combine) {
    each_pack([&](const Packs& packs, int slot, int64_t, int count) {
      PRIM_UNROLL
      for (int j = 0; j < width; ++j) {
        const Value next = combine(total, f(element(packs, slot, j)));
        if (j < count) total = next;
      }
    });
    return team_.reduce(total, combine);
  }

  static PRIM_INLINE Element element(const Packs& packs, int slot, int j) {
    return {to_lane(packs.x[j]), to_lane(packs.dy[j]), to_lane(packs.weight[j]), to_lane(packs.bias[j]),
            slot * width + j};
  }

  PRIM_INLINE T* address(int k, int64_t column) const {
    return static_cast<T*>(layout_.data[k]) + offsets_[k] + column * layout_.along.strides[k];
  }

  PRIM_INLINE Lane* sums_in_memory(int k) const {
    return static_cast<Lane*>(layout_.sums[k]) + team_.index() * layout_.along.size;
  }

  PRIM_INLINE void load_row(Packs& packs, int64_t column, int count) const {
    const auto load = [&](int k) {
      return Elements::load(address(k, column), layout_.along.strides[k], count);
    };
    packs.x = load(RowPlan::x);
    if (backward) packs.dy = load(RowPlan::dy);
  }

  PRIM_INLINE void load_parameters(Packs& packs, int64_t column, int count) const {
    const auto load = [&](int k) {
      const int64_t stride = layout_.parameter_strides[k];
      return Elements::load(static_cast<const T*>(layout_.parameters[k]) + column * stride, stride, count);
    };
    if (parameters > 0) packs.weight = load(0);
    if (parameters > 1 && !backward) packs.bias = load(1);
  }

  const RowLayout& layout_;
  const Team<Thread>& team_;
  int64_t offsets_[RowPlan::operand_count] = {};
  Packs held_[slots] = {};
  Lane kept_[slots * width] = {};
  Lane sums_[2][slots * width] = {};
};

template <class Op, bool backward, class T, bool held>
struct RowKernel {
  static constexpr int max_threads = max_row_team;
  RowLayout layout;
  Op op;

  template <class Thread>
  PRIM_INLINE void operator()(Thread& thread) const {
    const Team<Thread> team(thread, layout.team_size);
    if (team.index() >= layout.rows.count) return;
    Row<Thread, T, Op::parameters, backward, held> row(layout, team);
    PRIM_KEEP_LOOP
    for (int64_t index = team.index(); index < layout.rows.count; index += team.count()) {
      row.move_to(index);
      ops::apply_to_row<backward>(op, row);
    }
    row.finish();
  }
};

// Adds up the teams' sums for one parameter.
template <class Queue>
void reduce_sums(Queue& queue, const void* sums, int64_t teams, const Tensor& gradient) {
  ReduceJob job{sums, gradient.data, compute_type(gradient.dtype), gradient.dtype, Axes(), Axes(), Axes()};
  job.reduced.append({teams, {gradient.sizes[0]}});
  job.columns.append({gradient.sizes[0], {1, gradient.strides[0]}});
  run_job<Reduction::sum>(queue, job);
}

// `summing_threads` bounds the teams that keep sums. It fills the largest card, and is not the card's own
// figure, so that all cards add in one order.
template <bool backward, class T, class Queue, class Op>
void launch_rows(Queue& queue, const RowPlan& plan, const Op& op, int64_t summing_threads = 1 << 17) {
  constexpr bool has_sums = backward && Op::parameters > 0;
  const int64_t threads_to_hold = divide_up(plan.along.size, held_packs<T> * pack_length<T>);
  RowLayout layout{{}, plan.rows, plan.along, {}, {}, {}, team_size_for(threads_to_hold, max_row_team)};
  const int64_t teams =
      has_sums ? std::min(plan.rows.count, summing_threads / layout.team_size) : plan.rows.count;
  for (int k = 0; k < (backward ? 3 : 2); ++k) layout.data[k] = plan.operands[k]->data;
  for (size_t k = 0; k < plan.parameters.size(); ++k) {
    layout.parameters[k] = plan.parameters[k].data;
    layout.parameter_strides[k] = plan.parameters[k].strides[0];
    if (has_sums && teams > 0) layout.sums[k] = queue.workspace(teams * plan.along.size * sizeof(LaneFor<T>));
  }
  if (const Grid grid = grid_for(teams, layout.team_size); teams > 0 && threads_to_hold <= max_row_team) {
    queue.launch(RowKernel<Op, backward, T, true>{layout, op}, grid);
  } else if (teams > 0) {
    queue.launch(RowKernel<Op, backward, T, false>{layout, op}, grid);
  }
  if constexpr (has_sums) {
    for (int k = 0; k < Op::parameters; ++k)
      reduce_sums(queue, layout.sums[k], teams, plan.parameter_gradients[k]);
  }
}

template <bool backward, class Queue, class Op>
void run(Queue& queue, const RowPlan& plan, const Op& op) {
  if (plan.along.size == 0) return;
  with_float_type(plan.operands[RowPlan::x]->dtype,
                  [&](auto element) { launch_rows<backward, decltype(element)>(queue, plan, op); });
}

}  // namespace prim::cuda
