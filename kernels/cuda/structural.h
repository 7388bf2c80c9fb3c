// The GPU's kernels for the ops that are not a formula, by name. The tests make the same list for the host.
#pragma once

#include "prim/kernels/cuda/product.h"
#include "prim/kernels/cuda/reduce.h"
#include "prim/kernels/walks/indexing.h"
#include "prim/kernels/walks/integers.h"
#include "prim/kernels/walks/scans.h"
#include "prim/kernels/walks/sort.h"
#include "prim/kernels/walks/triangles.h"

namespace prim::cuda {

template <Reduction reduction, class Queue>
void reduce_any(Walker<Queue>& walker, const KernelCall& call) {
  if (is_float(walks::first_dtype(call))) return reduce<reduction>(walker.queue, call);
  walks::reduce_integers(walker, reduction, call);
}

template <class Queue, void (*driver)(Queue&, const KernelCall&)>
void on_queue(Walker<Queue>& walker, const KernelCall& call) {
  driver(walker.queue, call);
}

// A Runner has a type `Queue`, and `run<driver>(call)`, which makes a walker for the driver.
template <class Runner>
std::vector<NamedKernel> structural_kernels_for() {
  using Queue = typename Runner::Queue;
  using W = Walker<Queue>;
  return {{"where", Runner::template run<on_queue<Queue, where<Queue>>>},
          {"convert", Runner::template run<on_queue<Queue, convert<Queue>>>},
          {"sum", Runner::template run<reduce_any<Reduction::sum, Queue>>},
          {"amax", Runner::template run<reduce_any<Reduction::amax, Queue>>},
          {"matmul", Runner::template run<matmul<Queue>>},
          {"gather", Runner::template run<walks::gather<W>>},
          {"scatter_add", Runner::template run<walks::scatter_add<W>>},
          {"argsort", Runner::template run<walks::merge_sort<W>>},
          {"linear_scan", Runner::template run<walks::linear_scan<W>>},
          {"running_max", Runner::template run<walks::running_max<W>>},
          {"tril", Runner::template run<walks::triangle<false, false, W>>},
          {"tril_backward", Runner::template run<walks::triangle<false, true, W>>},
          {"triu", Runner::template run<walks::triangle<true, false, W>>},
          {"triu_backward", Runner::template run<walks::triangle<true, true, W>>}};
}

}  // namespace prim::cuda
