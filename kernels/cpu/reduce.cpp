// The reducing driver: a balanced tree over the reduced elements, whose form the shape alone decides.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <memory>

#include "prim/kernels/cpu/dispatch.h"
#include "prim/kernels/cpu/drivers.h"
#include "prim/kernels/cpu/parallel.h"
#include "prim/kernels/cpu/sequence.h"

namespace prim::cpu {
namespace {

constexpr int64_t stage_length = 1024;
constexpr int64_t rows_per_leaf = 32;
constexpr int64_t enough_tasks = 64;

// Results that are reduced side by side: a run of columns under one index of the outer axes.
struct Tile {
  int64_t offsets[2];
  int64_t column, width;
};

class Reducer {
 public:
  Reducer(Reduction reduction, const ReducePlan& plan)
      : plan_(plan),
        identity_(reduction == Reduction::sum ? 0 : -HUGE_VAL),
        loops_(PRIM_ON_ACTIVE_ISA(reduce_loops(reduction, compute_type(plan.operands[0]->dtype)))),
        by_columns_(plan.columns.count > 1),
        x_(*plan.operands[ReducePlan::x], by_columns_ ? plan.columns : plan.reduced, ReducePlan::x, true),
        result_(*plan.operands[ReducePlan::result], plan.columns, ReducePlan::result, true),
        tiles_across_(divide_up(plan.columns.count, stage_length)) {}

  void run() const {
    const int64_t tiles = plan_.outer.count * tiles_across_, terms = plan_.reduced.count;
    const int64_t elements = plan_.outer.count * plan_.columns.count * terms;
    // Where tiles are too few to share out, so are pieces of each.
    const int64_t pieces =
        std::min({enough_tasks / tiles, elements / tiles / (2 * elements_per_thread), terms});
    if (pieces <= 1) {
      return in_parallel(tiles, elements, [&](int64_t first, int64_t last) {
        StageMemory<stage_length> total;
        for (int64_t index = first; index < last; ++index) {
          const Tile tile = tile_at(index);
          reduce_range(tile, 0, terms, total.values);
          write(tile, total);
        }
      });
    }

    const auto partials = std::make_unique_for_overwrite<StageMemory<stage_length>[]>(tiles * pieces);
    in_parallel(tiles * pieces, elements, [&](int64_t first, int64_t last) {
      for (int64_t task = first; task < last; ++task) {
        const int64_t piece = task % pieces;
        reduce_range(tile_at(task / pieces), terms * piece / pieces, terms * (piece + 1) / pieces,
                     partials[task].values);
      }
    });
    for (int64_t index = 0; index < tiles; ++index) {
      const Tile tile = tile_at(index);
      StageMemory<stage_length>* own = &partials[index * pieces];
      for (int64_t gap = 1; gap < pieces; gap *= 2) {
        for (int64_t i = 0; i + gap < pieces; i += 2 * gap)
          loops_.combine(own[i].values, own[i + gap].values, tile.width);
      }
      write(tile, *own);
    }
  }

 private:
  Tile tile_at(int64_t index) const {
    Tile tile{{}, index % tiles_across_ * stage_length, 0};
    tile.width = std::min(stage_length, plan_.columns.count - tile.column);
    plan_.outer.locate<2>(index / tiles_across_, tile.offsets);
    return tile;
  }

  void write(const Tile& tile, Stage total) const {
    result_.shifted(tile.offsets[ReducePlan::result])
        .write(tile.column, tile.width, total.values, total.stored);
  }

  void reduce_range(const Tile& tile, int64_t first, int64_t last, std::byte* total) const {
    StageMemory<stage_length> stage;
    const int64_t leaf = by_columns_ ? rows_per_leaf : stage_length;
    const Sequence x = x_.shifted(tile.offsets[ReducePlan::x]);
    if (last - first > leaf) {
      const int64_t middle = first + divide_up(last - first, leaf) / 2 * leaf;
      reduce_range(tile, first, middle, total);
      reduce_range(tile, middle, last, stage.values);
      loops_.combine(total, stage.values, tile.width);
    } else if (first == last) {
      const auto size = static_cast<int64_t>(x.value_size());
      for (int64_t i = 0; i < tile.width; ++i) {
        store_element(compute_type(plan_.operands[0]->dtype), static_cast<std::byte*>(total) + i * size,
                      identity_);
      }
    } else if (!by_columns_) {
      loops_.fold(total, x.read(first, last - first, stage), last - first);
    } else {
      const auto row = [&](int64_t index) {
        return x.shifted(plan_.reduced.offset(index, ReducePlan::x)).read(tile.column, tile.width, stage);
      };
      // A sum starts from +0, so that a column of -0 gives what a row does.
      if (identity_ == 0) {
        std::memset(total, 0, tile.width * x.value_size());
      } else {
        std::memcpy(total, row(first++), tile.width * x.value_size());
      }
      for (int64_t index = first; index < last; ++index) loops_.combine(total, row(index), tile.width);
    }
  }

  const ReducePlan& plan_;
  double identity_;
  ReduceLoops loops_;
  bool by_columns_;
  Sequence x_, result_;
  int64_t tiles_across_;
};

}  // namespace

void reduce(Reduction reduction, const KernelCall& call) {
  const ReducePlan plan = plan_reduce(reduction, call);
  if (plan.outer.count > 0 && plan.columns.count > 0) Reducer(reduction, plan).run();
}

}  // namespace prim::cpu
