// The declarations of the primitives that move elements about, and of the matrix product.
#pragma once

#include "prim/ir/op.h"

namespace prim {

Op declare_transpose();
Op declare_slice();
Op declare_pad();
Op declare_gather();
Op declare_scatter_add();
Op declare_argsort();
Op declare_linear_scan();
Op declare_running_max();
Op declare_matmul();

// The view of `source` that a transpose or a slice stands for. For a pad, `source` is the result, and the
// view is where the operand goes. `sizes` are the view's.
struct Window {
  int64_t offset = 0;
  Extents strides;
};
Window window_of(const Node& node, const Bindings& bindings, const Extents& source_sizes,
                 const Extents& source_strides, const Extents& sizes);

}  // namespace prim
