// The GPU's kernels for the primitives that are not a formula.
#include "prim/kernels/cuda/device_thread.cuh"
#include "prim/kernels/cuda/kernels.h"
#include "prim/kernels/cuda/moves.h"

namespace prim::cuda {
namespace {

void on_stream(const KernelCall& call, void (*driver)(Stream&, const KernelCall&)) {
  Stream stream(call.stream);
  driver(stream, call);
  stream.finish();
}

}  // namespace

template void run_job<Reduction::sum>(Stream&, ReduceJob);

void where_kernel(const KernelCall& call) { on_stream(call, where<Stream>); }
void convert_kernel(const KernelCall& call) { on_stream(call, convert<Stream>); }
void sum_kernel(const KernelCall& call) { on_stream(call, reduce<Reduction::sum, Stream>); }
void amax_kernel(const KernelCall& call) { on_stream(call, reduce<Reduction::amax, Stream>); }

}  // namespace prim::cuda
