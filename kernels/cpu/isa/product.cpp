#include "prim/kernels/cpu/product.h"

#include "prim/kernels/cpu/isa/eigen.h"

namespace prim::cpu::PRIM_ISA {
namespace {

// The blocked product is called directly: Eigen's operator* would also compile its vector and small-matrix
// paths, and choose among them by size.
template <class T>
void multiply_in(const Product& product) {
  namespace internal = Eigen::internal;
  using Eigen::ColMajor;
  using Eigen::Dynamic;
  const auto& [a, b, result, rows, depth, columns, in_f64] = product;
  __builtin_memset(result, 0, rows * columns * sizeof(T));
  if (depth == 0) return;
  // Read as column-major, each matrix is its own transpose, and (a b)' = b' a'.
  internal::gemm_blocking_space<ColMajor, T, T, Dynamic, Dynamic, Dynamic> blocking(columns, rows, depth, 1,
                                                                                    true);
  internal::general_matrix_matrix_product<Eigen::Index, T, ColMajor, false, T, ColMajor, false, ColMajor,
                                          1>::run(columns, rows, depth, static_cast<const T*>(b), columns,
                                                  static_cast<const T*>(a), depth, static_cast<T*>(result), 1,
                                                  columns, T(1), blocking);
}

}  // namespace

void multiply(const Product& product) {
  product.in_f64 ? multiply_in<double>(product) : multiply_in<float>(product);
}

}  // namespace prim::cpu::PRIM_ISA
