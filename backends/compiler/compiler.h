// The fusing compiler. It joins elementwise primitives, broadcasts and row reductions into single kernels,
// through LLVM for the CPU and NVRTC for CUDA. Sizes and scalars are a kernel's arguments, so graphs that
// differ only in those share their kernels.
#pragma once

#include <string>

#include "prim/ir/backend.h"

namespace prim {

namespace compiler {
class Generator;
}

// Empty if this build can compile for the device on this machine, else the reason why not.
std::string compiler_obstacle(Device device);

class Compiler final : public Backend {
 public:
  // Refuses a device that it cannot compile for.
  explicit Compiler(Device device = Device::cpu);
  explicit Compiler(std::shared_ptr<const compiler::Generator> generator)
      : generator_(std::move(generator)) {}

  Device device() const override;
  Target target() const override;
  std::unique_ptr<Executable> compile(Graph graph) const override;

 private:
  std::shared_ptr<const compiler::Generator> generator_;
};

Target compiler_target(Device device);

// These two take a graph that is lowered for that target, and need neither LLVM nor CUDA.

// What the compiler would run: the graph with a `fusion` node for each generated kernel.
Graph fusion_plan(const Graph& graph, Device device);
// The generated kernels: one self-contained CUDA file, or LLVM IR for the instruction set in use.
std::string generated_source(const Graph& graph, Device device);

// How many kernels this process has compiled.
int64_t compiled_kernel_count();

}  // namespace prim
