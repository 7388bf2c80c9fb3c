// The GPU's kernels for a family of ops.
#pragma once

#include "prim/kernels/cuda/device_thread.cuh"
#include "prim/kernels/cuda/kernels.h"
#include "prim/kernels/cuda/map.h"
#include "prim/kernels/cuda/rows.h"

namespace prim::cuda {

template <class Op, bool backward>
void run_op(const KernelCall& call) {
  const Op op = ops::with_attributes<Op>(call.attributes);
  Stream stream(call.stream);
  run<backward>(stream, plan_call<backward>(op, call), op);
  stream.finish();
}

template <class... Ops>
Kernel kernel_among(ops::List<Ops...>, size_t index, bool backward) {
  const Kernel forwards[] = {run_op<Ops, false>...}, backwards[] = {run_op<Ops, Ops::has_gradient>...};
  return (backward ? backwards : forwards)[index];
}

template <class Family>
Kernel op_kernel(size_t index, bool backward) {
  return kernel_among(Family(), index, backward);
}

}  // namespace prim::cuda
