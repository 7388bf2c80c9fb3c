// The matrix product's loops, which are compiled once per instruction set.
//
// An element of a product is a sum of chains of `chain_length` multiply-adds, each taken in order. So its
// bits do not depend on the operands' layouts, nor on how rows and columns are divided among threads.
#pragma once

#include <cstdint>

namespace prim::cpu {

inline constexpr int64_t chain_length = 256;
// b is packed a block at a time, which stays in the second-level cache: chain_length rows of this many bytes.
inline constexpr int64_t block_row_bytes = 1024;

// Strides count elements.
struct Matrix {
  const void* data;
  int64_t row, column;
};

// rows x depth, times depth x columns.
struct Product {
  Matrix a, b;
  const int64_t* b_rows;  // if not null, where each row of b starts; its columns are then consecutive
  void* result;           // its columns are consecutive
  int64_t result_row;
  int64_t rows, depth, columns;
  bool in_f64;  // else in f32
};

// `block` has room for a block of b, and starts a cache line.
namespace portable {
void multiply(const Product& product, void* block);
}
namespace avx2 {
void multiply(const Product& product, void* block);
}
namespace avx512 {
void multiply(const Product& product, void* block);
}

}  // namespace prim::cpu
