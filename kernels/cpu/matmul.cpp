#include "prim/kernels/cpu/matmul.h"

#include "prim/kernels/cpu/dispatch.h"
#include "prim/kernels/cpu/drivers.h"
#include "prim/kernels/cpu/packing.h"
#include "prim/kernels/cpu/parallel.h"
#include "prim/kernels/walks/plans.h"

namespace prim::cpu {
namespace {

// (a b)' = b' a', to the bit.
void transpose_product(Tensor& a, Tensor& b, Tensor& result) {
  std::swap(a, b);
  for (Tensor* matrices : {&a, &b, &result}) {
    for (Extents* list : {&matrices->sizes, &matrices->strides}) std::swap(list->end()[-2], list->back());
  }
}

bool has_dense_rows(const Tensor& x) { return x.strides.back() == 1 || x.sizes.back() == 1; }

}  // namespace

void multiply(const Product& product) {
  thread_local const std::shared_ptr<void> block = allocate_host(chain_length * block_row_bytes);
  PRIM_ON_ACTIVE_ISA(multiply(product, block.get()));
}

// By columns where there are enough, since threads that share columns each pack them.
void share_out(int64_t batches, int64_t rows, int64_t depth, int64_t columns,
               const std::function<void(const Share&)>& run) {
  constexpr int64_t panel = 64, strip = 6;
  const bool by_columns =
      columns >= 2 * rows || batches * divide_up(columns, panel) >= int64_t{8} * thread_count();
  const int64_t unit = by_columns ? panel : strip, length = by_columns ? columns : rows;
  const int64_t units = divide_up(length, unit);
  const int64_t work = batches * std::max(rows, strip) * columns * (depth / 32 + 1);
  in_parallel(batches * units, work, [&](int64_t first, int64_t last) {
    while (first < last) {
      const int64_t batch = first / units, end = std::min(last, (batch + 1) * units);
      const int64_t start = first % units * unit, count = std::min((end - first) * unit, length - start);
      run(by_columns ? Share{batch, 0, rows, start, count} : Share{batch, start, count, 0, columns});
      first = end;
    }
  });
}

Tensor widened(const Tensor& tensor) {
  if (tensor.dtype == compute_type(tensor.dtype)) return tensor;
  Tensor distinct = tensor;
  for (size_t axis = 0; axis < tensor.sizes.size(); ++axis) {
    if (tensor.strides[axis] == 0) distinct.sizes[axis] = std::min<int64_t>(tensor.sizes[axis], 1);
  }
  return packed(distinct, compute_type(tensor.dtype)).broadcast_to(tensor.sizes);
}

void matmul(const KernelCall& call) {
  walks::expect_product(call);
  Tensor output = call.outputs[0];
  if (output.count() == 0) return;
  Tensor a = widened(call.inputs[0]), b = widened(call.inputs[1]);
  // Vectors run along the result's rows, so those should be long and dense.
  if (output.strides.end()[-2] == 1 && (output.strides.back() != 1 || output.sizes.back() == 1))
    transpose_product(a, b, output);
  const bool direct =
      output.dtype == a.dtype && has_dense_rows(output) && output.data != a.data && output.data != b.data;
  const Tensor result = direct ? output : Tensor::empty(a.dtype, output.sizes);

  const walks::ProductPlan plan = walks::plan_product(a, b, result);
  share_out(plan.batches.count, plan.rows, plan.depth, plan.columns, [&](const Share& share) {
    int64_t start[3];
    plan.batches.locate<3>(share.batch, start);
    multiply({.a = {a.address(start[0] + share.row * plan.a.row), plan.a.row, plan.a.column},
              .b = {b.address(start[1] + share.column * plan.b.column), plan.b.row, plan.b.column},
              .b_rows = nullptr,
              .result = result.address(start[2] + share.row * plan.result.row + share.column),
              .result_row = plan.result.row,
              .rows = share.rows,
              .depth = plan.depth,
              .columns = share.columns,
              .in_f64 = a.dtype == DType::f64});
  });
  if (!direct) copy(result, output);
}

}  // namespace prim::cpu
