// Runs a graph one kernel at a time.
#pragma once

#include "prim/ir/backend.h"
#include "prim/ir/catalogue.h"
#include "prim/kernels/kernel.h"

namespace prim {

enum class Via : uint8_t {
  fused,       // an op's own kernel where it has one, else its rule
  decomposed,  // primitives only
};

std::string_view name_of(Via via);

// False for the primitives that the executor does with views and copies.
bool needs_kernel(const Op& op);

using KernelFinder = std::function<Kernel(std::string_view op, Device device)>;

class Executor final : public Backend {
 public:
  Executor(Via via, Device device, KernelFinder kernels = find_kernel)
      : via_(via), device_(device), kernels_(std::move(kernels)) {}

  Device device() const override { return device_; }
  Target target() const override;
  std::unique_ptr<Executable> compile(Graph graph) const override;

 private:
  Via via_;
  Device device_;
  KernelFinder kernels_;
};

// Decomposes the graph for the backend's target, and compiles it.
std::unique_ptr<Executable> prepare(const Catalogue& catalogue, const Graph& graph, const Backend& backend);

}  // namespace prim
