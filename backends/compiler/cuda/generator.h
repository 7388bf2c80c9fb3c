// Kernels for CUDA, and the shapes of their launches.
#pragma once

#include "prim/backends/compiler/cuda/driver.h"
#include "prim/backends/compiler/generator.h"

namespace prim::compiler {

class CudaGenerator : public Generator {
 public:
  Device device() const override { return Device::cuda; }
  Dialect dialect() const override { return {.cuda = true}; }
  std::string obstacle() const override { return cuda_obstacle(); }
  std::string source(const Graph& plan) const override;
  Runner generate(const Program& program) const override;
  int64_t sum_rows(int64_t rows, int64_t columns) const override;

 protected:
  // The source's kernel is named `kernel`. Tests load it for the host.
  virtual CudaFunction load(const std::string& source) const { return load_cuda(source); }
};

}  // namespace prim::compiler
