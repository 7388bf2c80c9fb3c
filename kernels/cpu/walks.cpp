// The CPU's Walker, and the kernels that are made with it.
#include <cstring>

#include "prim/kernels/cpu/drivers.h"
#include "prim/kernels/cpu/packing.h"
#include "prim/kernels/cpu/parallel.h"
#include "prim/kernels/walks/indexing.h"
#include "prim/kernels/walks/integers.h"
#include "prim/kernels/walks/scans.h"
#include "prim/kernels/walks/sort.h"
#include "prim/kernels/walks/triangles.h"

namespace prim::cpu {
namespace {

class Walker {
 public:
  template <class Body>
  static void each(const Axes& axes, const Body& shared, int64_t cost) {
    in_parallel(axes.count, axes.count * cost, [&](int64_t first, int64_t last) {
      // Copies that no store can alias stay in registers.
      const Body body = shared;  // NOLINT(performance-unnecessary-copy-initialization)
      const Axes::Axis inner = axes.inner();
      while (first < last) {
        int64_t offsets[Body::operands];
        axes.locate<Body::operands>(first, offsets);
        for (const int64_t end = std::min(last, first - first % inner.size + inner.size); first < end;
             ++first) {
          body(offsets);
          PRIM_UNROLL
          for (int k = 0; k < Body::operands; ++k) offsets[k] += inner.strides[k];
        }
      }
    });
  }

  void* workspace(size_t bytes) { return memory_.emplace_back(allocate_host(bytes)).get(); }
  static void convert(const Tensor& from, const Tensor& to) { copy(from, to); }
  static void transfer(void* to, const void* from, size_t bytes) { std::memcpy(to, from, bytes); }

 private:
  std::vector<std::shared_ptr<void>> memory_;
};

template <void (*kernel)(Walker&, const KernelCall&)>
void walked(const KernelCall& call) {
  Walker walker;
  kernel(walker, call);
}

struct SortLine {
  static constexpr int operands = 2;
  walks::SortKeys keys;
  int64_t* results;
  Axes::Axis along;
  mutable std::vector<walks::SortEntry> entries;  // each thread has its own copy of a body

  void operator()(const int64_t* start) const {
    entries.resize(along.size);
    for (int64_t i = 0; i < along.size; ++i) entries[i] = {keys[start[0] + i * along.strides[0]], i};
    std::sort(entries.begin(), entries.end());
    for (int64_t i = 0; i < along.size; ++i) results[start[1] + i * along.strides[1]] = entries[i].position;
  }
};

void argsort(const KernelCall& call) {
  const walks::Lines lines = walks::plan_lines("argsort", call, 1, DType::i64);
  const SortLine body{walks::SortKeys::of(call), static_cast<int64_t*>(call.outputs[0].data), lines.along};
  Walker::each(lines.starts, body, 16 * lines.along.size);
}

}  // namespace

std::vector<NamedKernel> walk_kernels() {
  return {{"gather", walked<walks::gather>},
          {"scatter_add", walked<walks::scatter_add>},
          {"argsort", argsort},
          {"linear_scan", walked<walks::linear_scan>},
          {"running_max", walked<walks::running_max>},
          {"tril", walked<walks::triangle<false, false>>},
          {"tril_backward", walked<walks::triangle<false, true>>},
          {"triu", walked<walks::triangle<true, false>>},
          {"triu_backward", walked<walks::triangle<true, true>>}};
}

void reduce_integers(Reduction reduction, const KernelCall& call) {
  Walker walker;
  walks::reduce_integers(walker, reduction, call);
}

}  // namespace prim::cpu
