// What the compiler asks of a device.
#pragma once

#include "prim/backends/compiler/translate.h"

namespace prim::compiler {

// One call of a kernel. Its rows are all the indices into `outer`.
struct Layout {
  struct Operand {
    std::byte* data;
    Extents strides;  // in bytes, along the outer axes
  };

  Extents outer;
  int64_t rows = 0;
  int64_t columns = 0;
  std::vector<Operand> operands;     // by port
  std::vector<uint64_t> parameters;  // each in the low bytes of its word

  // A column sum's operand is this many rows of zeros, `sum_pitch` bytes apart. A kernel adds each row to one
  // of them.
  int64_t sum_rows = 0;
  int64_t sum_pitch = 0;
};

// Rows of a kernel's own, and of column sums, have room for a multiple of this many elements.
inline constexpr int64_t row_padding = 64;

// One thread uses it at a time.
using Runner = std::function<void(const Layout&)>;

class Generator {
 public:
  virtual ~Generator() = default;
  virtual Device device() const = 0;
  virtual Dialect dialect() const = 0;
  virtual std::string obstacle() const = 0;
  // Of all the fusions of a plan.
  virtual std::string source(const Graph& plan) const = 0;
  virtual Runner generate(const Program& program) const = 0;
  // It depends on the shape alone, and so does the order of a sum.
  virtual int64_t sum_rows(int64_t rows, int64_t columns) const = 0;
};

}  // namespace prim::compiler
