// What the kernels that are made of matrix products share.
#pragma once

#include <functional>

#include "prim/ir/tensor.h"
#include "prim/kernels/cpu/product.h"

namespace prim::cpu {

// On this thread, with the active instruction set.
void multiply(const Product& product);

// Some rows and columns of one product in a batch.
struct Share {
  int64_t batch, row, rows, column, columns;
};

// Calls `run`, on the threads, with shares that cover a batch of products.
void share_out(int64_t batches, int64_t rows, int64_t depth, int64_t columns,
               const std::function<void(const Share&)>& run);

// The tensor in its compute type: itself, or a copy that is broadcast wherever it is.
Tensor widened(const Tensor& tensor);

}  // namespace prim::cpu
