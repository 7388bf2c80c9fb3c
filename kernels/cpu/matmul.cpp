#include "prim/ir/error.h"
#include "prim/kernels/cpu/dispatch.h"
#include "prim/kernels/cpu/drivers.h"
#include "prim/kernels/cpu/packing.h"
#include "prim/kernels/cpu/parallel.h"
#include "prim/kernels/cpu/product.h"

namespace prim::cpu {
namespace {

// A task's rows do not depend on the number of threads, and so neither do the results' bits.
constexpr int64_t rows_per_task = 192;

void require_product(const Tensor& a, const Tensor& b, const Tensor& result) {
  const size_t rank = result.sizes.size();
  bool fits = rank >= 2 && a.sizes.size() == rank && is_float(result.dtype);
  if (fits) {
    Extents left = result.sizes, right = result.sizes;
    left[rank - 1] = right[rank - 2] = a.sizes.back();
    fits = a.sizes == left && b.sizes == right;
  }
  if (!fits) {
    fail("matmul: shapes {} and {} do not multiply to a float tensor of shape {}", to_string(a.sizes),
         to_string(b.sizes), to_string(result.sizes));
  }
}

}  // namespace

void matmul(const KernelCall& call) {
  const Tensor& output = call.outputs[0];
  require_product(call.inputs[0], call.inputs[1], output);
  if (output.count() == 0) return;
  const DType dtype = compute_type(output.dtype);
  const Tensor a = packed(call.inputs[0], dtype), b = packed(call.inputs[1], dtype);
  const bool direct =
      output.dtype == dtype && output.is_contiguous() && output.data != a.data && output.data != b.data;
  const Tensor result = direct ? output : Tensor::empty(dtype, output.sizes);

  const int64_t rows = a.sizes[a.sizes.size() - 2], depth = a.sizes.back(), columns = b.sizes.back();
  const int64_t bands = (rows + rows_per_task - 1) / rows_per_task;
  const int64_t tasks = result.count() / (rows * columns) * bands;
  in_parallel(tasks, result.count() * (depth / 16 + 1), [&](int64_t first, int64_t last) {
    for (int64_t task = first; task < last; ++task) {
      const int64_t batch = task / bands, row = task % bands * rows_per_task;
      const Product product{a.address((batch * rows + row) * depth),
                            b.address(batch * depth * columns),
                            result.address((batch * rows + row) * columns),
                            std::min(rows_per_task, rows - row),
                            depth,
                            columns,
                            dtype == DType::f64};
      PRIM_ON_ACTIVE_ISA(multiply(product));
    }
  });
  if (!direct) copy(result, output);
}

}  // namespace prim::cpu
