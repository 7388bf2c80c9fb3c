// The GPU's row-wise driver: a team for each row, from one thread up to a block. A row that fits is read once
// and held in the team's registers; a longer one, or one of f64, is read again in each pass.
// The storage type is known only at run time, so f16, bf16 and f32 share their kernels.
#pragma once

#include "prim/kernels/cuda/row_layout.h"
#include "prim/kernels/family.h"

namespace prim::cuda {

// Calls visit with a value of the stored type, which is one of those that are computed in T.
template <class T, class Visit>
PRIM_INLINE void with_stored_type(DType dtype, Visit visit) {
  if constexpr (std::is_same_v<T, double>) {
    visit(double{});
  } else if (dtype == DType::f32) {
    visit(float{});
  } else if (dtype == DType::f16) {
    visit(Half{});
  } else {
    visit(BFloat16{});
  }
}

// The Row of ops/row_op.h, computed in T. It goes from row to row, and carries the sums for the parameters'
// gradients.
template <class Thread, class T, class Op, bool backward, bool held>
class Row {
 public:
  using Lane = Scalar<T>;
  using Element = ops::RowElement<Lane>;

  PRIM_INLINE Row(const RowLayout& layout, const Team<Thread>& team) : layout_(layout), team_(team) {
    if constexpr (held && backward) load_parameters(0);
    if constexpr (!held) each_sum([](Lane& /*in_register*/, Lane& in_memory) { in_memory = 0; });
  }

  PRIM_INLINE void move_to(int64_t row) {
    layout_.rows.template locate<RowPlan::operand_count>(row, offsets_);
    if constexpr (Op::form.labelled)
      label_ = static_cast<const int64_t*>(layout_.data[RowPlan::label])[offsets_[RowPlan::label]];
    if constexpr (reduces && backward) row_dy_ = load_one(RowPlan::dy, 0);
    if constexpr (held) {
      if (!is_ignored()) load_row(0);
    }
  }

  PRIM_INLINE void finish() {
    if constexpr (held) each_sum([](Lane& in_register, Lane& in_memory) { in_memory = in_register; });
  }

  PRIM_INLINE Lane length() const { return layout_.along.size; }

  PRIM_INLINE bool is_ignored() const { return Op::form.labelled && label_ == layout_.ignored_label; }
  PRIM_INLINE Lane labelled_x() const { return load_one(RowPlan::x, label_); }
  PRIM_INLINE Flag is_labelled(Element at) const { return {column_ + at.index % quad_length == label_}; }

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
      PRIM_UNROLL
      for (int i = 0; i < slots * quad_length; ++i) kept_[i] = f(element(i / quad_length, i % quad_length));
      return [this](Element at) { return kept_[at.index]; };
    } else {
      return f;
    }
  }

  template <class F>
  PRIM_INLINE void accumulate(F f) {
    if (layout_.sums[0] == nullptr) return;
    each_quad([&](int slot, int64_t column, int count) {
      PRIM_UNROLL
      for (int j = 0; j < quad_length; ++j) {
        const auto add = [&](int k, Lane term) {
          if (!held && j >= count) return;
          Lane& sum = held ? sums_[k][slot * quad_length + j] : sums_in_memory(k)[column + j];
          sum = sum + term;
        };
        const auto terms = f(element(slot, j));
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
    if constexpr (held && !backward) load_parameters(0);
    Quads results = {};
    each_quad<true>([&](int slot, int64_t column, int /*count*/) {
      column_ = column;
      PRIM_UNROLL
      for (int j = 0; j < quad_length; ++j) results[slot][j] = f(element(slot, j)).raw;
      if constexpr (!held) store(results, column);
    });
    if constexpr (held) store(results, 0);
  }

  PRIM_INLINE void write_one(Lane result) const {
    if (team_.member() == 0)
      memory(layout_.data[RowPlan::result]).store(offsets_[RowPlan::result], result.raw);
  }

 private:
  static constexpr int parameters = Op::form.parameters;
  static constexpr bool reduces = Op::form.reduces;
  static constexpr int slots = held ? held_quads : 1;
  using Quads = T[slots][quad_length];

  // Calls visit(slot, column, count) for each quad in hand: all this thread's if the row is held, and else
  // the one at `column`. Neighbouring threads take neighbours.
  template <class Visit>
  PRIM_INLINE void each_in_hand(int64_t column, Visit visit) const {
    if constexpr (held) {
      PRIM_UNROLL
      for (int slot = 0; slot < slots; ++slot) {
        const int first = (slot * team_.size() + team_.member()) * quad_length;
        const int rest = static_cast<int>(layout_.along.size) - first;
        if (rest > 0) visit(slot, first, rest < quad_length ? rest : quad_length);
      }
    } else {
      visit(0, column, count_before(layout_.along.size, column, quad_length));
    }
  }

  // The same for each of this thread's quads.
  template <class Visit>
  PRIM_INLINE void each_place(Visit visit) const {
    if constexpr (held) {
      each_in_hand(0, visit);
    } else {
      PRIM_KEEP_LOOP
      for (int64_t column = team_.member() * quad_length; column < layout_.along.size;
           column += team_.size() * quad_length) {
        each_in_hand(column, visit);
      }
    }
  }

  // The same, with the quad's elements read.
  template <bool writing = false, class Visit>
  PRIM_INLINE void each_quad(Visit visit) {
    each_place([&](int slot, int64_t column, int count) {
      if constexpr (!held) load_row(column);
      if constexpr (!held && (writing || backward)) load_parameters(column);
      visit(slot, column, count);
    });
  }

  template <class Visit>
  PRIM_INLINE void each_sum(Visit visit) {
    if constexpr (backward && parameters > 0) {
      if (layout_.sums[0] == nullptr) return;
      each_place([&](int slot, int64_t column, int count) {
        PRIM_UNROLL
        for (int i = 0; i < parameters * quad_length; ++i) {
          const int k = i / quad_length, j = i % quad_length;
          if (j < count) visit(sums_[k][slot * quad_length + j], sums_in_memory(k)[column + j]);
        }
      });
    }
  }

  template <class F, class Value, class Combine>
  PRIM_INLINE Value fold(F f, Value total, Combine combine) {
    each_quad([&](int slot, int64_t /*column*/, int count) {
      PRIM_UNROLL
      for (int j = 0; j < quad_length; ++j) {
        const Value next = combine(total, f(element(slot, j)));
        if (j < count) total = next;
      }
    });
    return team_.reduce(total, combine);
  }

  PRIM_INLINE Element element(int slot, int j) const {
    return {x_[slot][j], reduces ? row_dy_ : dy_[slot][j], parameters_[0][slot][j], parameters_[1][slot][j],
            slot * quad_length + j};
  }

  PRIM_INLINE walks::Elements memory(void* data) const {
    return {data, std::is_same_v<T, double> ? DType::f64 : layout_.dtype};
  }

  PRIM_INLINE T load_one(int k, int64_t column) const {
    return memory(layout_.data[k]).template load<T>(offsets_[k] + column * layout_.along.strides[k]);
  }

  PRIM_INLINE Lane* sums_in_memory(int k) const {
    return static_cast<Lane*>(layout_.sums[k]) + team_.index() * layout_.along.size;
  }

  // Calls whole(slot, pack) for each quad in hand or, if the operands do not allow that, part(slot, j,
  // element) for each of its elements. The branches lie outside the loops, so that a thread's loads are all
  // under way before it waits for one.
  template <class Whole, class Part>
  PRIM_INLINE void reach(void* data, int64_t start, int64_t stride, int64_t at, Whole whole,
                         Part part) const {
    with_stored_type<T>(layout_.dtype, [&](auto element) {
      using Stored = decltype(element);
      Stored* row = static_cast<Stored*>(data) + start;
      if (layout_.whole) {
        return each_in_hand(at, [&](int slot, int64_t column, int /*count*/) {
          whole(slot, *reinterpret_cast<Pack<Stored, quad_length>*>(row + column));
        });
      }
      each_in_hand(at, [&](int slot, int64_t column, int count) {
        PRIM_UNROLL
        for (int j = 0; j < quad_length; ++j) {
          if (j < count) part(slot, j, row[(column + j) * stride]);
        }
      });
    });
  }

  PRIM_INLINE void load(Quads& quads, void* data, int64_t start, int64_t stride, int64_t at) const {
    const auto part = [&](int slot, int j, auto element) { quads[slot][j] = convert_element<T>(element); };
    const auto whole = [&](int slot, auto pack) {
      PRIM_UNROLL
      for (int j = 0; j < quad_length; ++j) part(slot, j, pack[j]);
    };
    reach(data, start, stride, at, whole, part);
  }

  PRIM_INLINE void store(const Quads& quads, int64_t at) const {
    constexpr int k = RowPlan::result;
    reach(
        layout_.data[k], offsets_[k], layout_.along.strides[k], at,
        [&](int slot, auto& pack) {
          pack = pack.of([&](int j) { return convert_element<decltype(pack[0])>(quads[slot][j]); });
        },
        [&](int slot, int j, auto& element) {
          element = convert_element<std::remove_reference_t<decltype(element)>>(quads[slot][j]);
        });
  }

  PRIM_INLINE void load_row(int64_t at) {
    const auto load_operand = [&](Quads& quads, int k) {
      load(quads, layout_.data[k], offsets_[k], layout_.along.strides[k], at);
    };
    load_operand(x_, RowPlan::x);
    if constexpr (backward && !reduces) load_operand(dy_, RowPlan::dy);
  }

  PRIM_INLINE void load_parameters(int64_t at) {
    PRIM_UNROLL
    for (int k = 0; k < (backward && parameters > 0 ? 1 : parameters); ++k) {
      PRIM_UNROLL
      for (int i = 0; i < slots * quad_length; ++i)
        parameters_[k][i / quad_length][i % quad_length] = static_cast<T>(ops::absent_parameter(k));
      if (layout_.parameters[k] != nullptr)
        load(parameters_[k], layout_.parameters[k], 0, layout_.parameter_strides[k], at);
    }
  }

  const RowLayout& layout_;
  const Team<Thread>& team_;
  int64_t offsets_[RowPlan::operand_count] = {};
  int64_t label_ = 0;
  int64_t column_ = 0;  // of the quad that is being written
  T row_dy_ = 0;
  Quads x_ = {}, dy_ = {}, parameters_[2] = {};
  Lane kept_[slots * quad_length] = {};
  Lane sums_[2][slots * quad_length] = {};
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
    Row<Thread, T, Op, backward, held> row(layout, team);
    PRIM_KEEP_LOOP
    for (int64_t index = team.index(); index < layout.rows.count; index += team.count()) {
      row.move_to(index);
      ops::apply_to_row<backward>(op, row);
    }
    row.finish();
  }
};

struct FindStrayLabel {
  struct Stray {
    int64_t found, label;
  };
  static constexpr int operands = RowPlan::operand_count;
  const int64_t* labels;
  int64_t length, ignored;
  Stray* stray;  // where threads race, each word is still that of some stray label

  PRIM_INLINE void operator()(const int64_t* at) const {
    if (const int64_t label = labels[at[RowPlan::label]]; is_stray_label(label, length, ignored))
      *stray = {1, label};
  }
};

// Waits for the device, so that a bad label is refused before anything is written.
template <class Queue>
void check_labels(Queue& queue, const RowPlan& plan) {
  FindStrayLabel::Stray stray{};
  auto* slot = static_cast<FindStrayLabel::Stray*>(queue.workspace(sizeof stray));
  const auto* labels = static_cast<const int64_t*>(plan.operands[RowPlan::label]->data);
  queue.transfer(slot, &stray, sizeof stray);
  launch_walk(queue, plan.rows, FindStrayLabel{labels, plan.along.count, plan.ignored_label, slot});
  queue.transfer(&stray, slot, sizeof stray);
  if (stray.found != 0) refuse_label(plan, stray.label);
}

// Adds up the teams' sums for one parameter.
template <class Queue>
void reduce_sums(Queue& queue, const void* sums, int64_t teams, const Tensor& gradient) {
  ReduceJob job{sums,   gradient.data, compute_type(gradient.dtype),     gradient.dtype,
                Axes(), Axes(),        axes_of_parameter(gradient, true)};
  job.reduced.append({teams, {gradient.count()}});
  run_job<Reduction::sum>(queue, job);
}

// `summing_threads` bounds the teams that keep sums. It fills the largest card, and is not the card's own
// figure, so that all cards add in one order.
template <bool backward, class Queue, class Op>
void run(Queue& queue, const RowPlan& plan, const Op& op, int64_t summing_threads = 1 << 17) {
  if constexpr (Op::form.labelled) check_labels(queue, plan);
  const int64_t length = plan.along.count;
  if (length == 0 && !plan.per_row[RowPlan::result]) return;
  RowLayout layout = lay_out(queue, plan);
  const bool has_sums = !plan.parameter_gradients.empty();
  const int64_t teams =
      has_sums ? std::min(plan.rows.count, summing_threads / layout.team_size) : plan.rows.count;
  if (teams > 0) {
    for (int k = 0; has_sums && k < Op::form.parameters; ++k)
      layout.sums[k] = queue.workspace(teams * length * size_of(compute_type(layout.dtype)));
    const Grid grid = grid_for(teams, layout.team_size);
    if (layout.dtype == DType::f64) {
      queue.launch(RowKernel<Op, backward, double, false>{layout, op}, grid);
    } else if (length <= int64_t{max_row_team} * held_quads * quad_length) {
      queue.launch(RowKernel<Op, backward, float, true>{layout, op}, grid);
    } else {
      queue.launch(RowKernel<Op, backward, float, false>{layout, op}, grid);
    }
  }
  deliver(queue, plan, layout);
  for (size_t k = 0; k < plan.parameter_gradients.size(); ++k)
    reduce_sums(queue, layout.sums[k], teams, plan.parameter_gradients[k]);
}

}  // namespace prim::cuda
