// The GPU's kernels for the ops that are not a formula over floats.
#include "prim/kernels/cuda/device_thread.cuh"
#include "prim/kernels/cuda/kernels.h"
#include "prim/kernels/cuda/structural.h"

namespace prim::cuda {
namespace {

struct OnStream {
  using Queue = Stream;

  template <void (*driver)(Walker<Stream>&, const KernelCall&)>
  static void run(const KernelCall& call) {
    Stream stream(call.stream);
    Walker<Stream> walker{stream};
    driver(walker, call);
    stream.finish();
  }
};

}  // namespace

template void run_job<Reduction::sum>(Stream&, ReduceJob);

std::vector<NamedKernel> structural_kernels() { return structural_kernels_for<OnStream>(); }

void map_integers(walks::IntegerOp op, const KernelCall& call) {
  Stream stream(call.stream);
  Walker<Stream> walker{stream};
  walks::map_integers(walker, op, call);
  stream.finish();
}

}  // namespace prim::cuda
