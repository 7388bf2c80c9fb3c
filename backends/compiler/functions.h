// The elementwise primitives as code. Their formulas are the kernels' own, run on a lane type that records.
#pragma once

#include <optional>
#include <span>

#include "prim/backends/compiler/code.h"
#include "prim/ir/op.h"

namespace prim::compiler {

// What the machine that code is written for can do.
struct Dialect {
  bool cuda = false;
  bool fma = true;
  bool f16 = true;      // converts to and from it
  bool avx512 = false;  // takes numbers apart and scales them
};

// A formula's result. On a CPU it leaves out the paths that few inputs take, and holds only if no lane of
// `unusual` is set.
struct Recording {
  Id result;
  Id unusual = none;
};

// Nothing for a formula that the dialect cannot spell, such as a loop whose length depends on the data.
std::optional<Recording> record(Code& code, const Dialect& dialect, const Op& op,
                                const Attributes& attributes, std::span<const Id> operands);

// Quicker formulas for some of a primitive's operands. They need a fused multiply-add.
enum class Special : uint8_t {
  log1p_of_fraction,  // for +0 <= x <= 1
  power_of_two,
};

Id record(Code& code, const Dialect& dialect, Special special, Id x);

// Of whole vectors, through the CPU kernel's inner loop.
class LibraryLoop {
 public:
  LibraryLoop(const Op& op, const Attributes& attributes, DType dtype);

  // `numbers` holds `count` of each of two operands, and then room for the results.
  static void run(const LibraryLoop* loop, std::byte* numbers, int64_t count);

 private:
  std::function<void(std::byte* numbers, int64_t count)> run_;
};

}  // namespace prim::compiler
