// The matrix product's inner loop, which is compiled once per instruction set.
#pragma once

#include <cstdint>

namespace prim::cpu {

// Row-major matrices with no gaps: rows x depth, times depth x columns.
struct Product {
  const void* a;
  const void* b;
  void* result;
  int64_t rows, depth, columns;
  bool in_f64;  // else in f32
};

namespace portable {
void multiply(const Product& product);
}
namespace avx2 {
void multiply(const Product& product);
}
namespace avx512 {
void multiply(const Product& product);
}

}  // namespace prim::cpu
