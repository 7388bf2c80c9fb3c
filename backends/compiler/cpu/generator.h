// Kernels for the CPU, and the sharing of their rows among threads.
#pragma once

#include "prim/backends/compiler/generator.h"
#include "prim/kernels/cpu/machine.h"

namespace prim::compiler {

class CpuGenerator final : public Generator {
 public:
  Device device() const override { return Device::cpu; }
  Dialect dialect() const override;
  std::string obstacle() const override;
  std::string source(const Graph& plan) const override;
  Runner generate(const Program& program) const override;
  int64_t sum_rows(int64_t rows, int64_t columns) const override;

 private:
  Isa isa_ = active_isa();
};

}  // namespace prim::compiler
