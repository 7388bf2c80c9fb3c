// Runs a graph one kernel at a time.
#pragma once

#include "prim/ir/backend.h"
#include "prim/ir/catalogue.h"
#include "prim/kernels/kernel.h"

namespace prim {

enum class Via : uint8_t {
  fused,       // an op's own kernel where it has one, else its rule
  decomposed,  // primitives only
  compiled,    // primitives only, fused by backends/compiler/compiler.h
};

std::string_view name_of(Via via);
// In either case. Nothing for another name.
std::optional<Via> find_via(std::string_view name);

// False for the primitives that the executor does with views and copies.
bool needs_kernel(const Op& op);

using KernelFinder = std::function<Kernel(std::string_view op, Device device)>;

// Runs a node in place of a kernel. The bindings are those of the graph's symbols.
using Launch =
    std::function<void(std::span<const Tensor> inputs, std::span<const Tensor> outputs, const Bindings&)>;
// Empty for a node that is left to its kernel. The node lives as long as the result.
using LaunchFinder = std::function<Launch(const Node& node)>;

// The graph as it stands, node after node.
std::unique_ptr<Executable> in_order(Graph graph, Device device, const KernelFinder& kernels,
                                     const LaunchFinder& launches = {});

// The most memory that `in_order` holds at once, with the inputs and outputs, whichever way the branches go.
// Nothing is computed.
size_t peak_bytes(Graph graph, std::span<const Extents> input_sizes);

// For Via::fused and Via::decomposed.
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

std::shared_ptr<const Backend> backend_for(Via via, Device device, KernelFinder kernels = find_kernel);

// Decomposes the graph for the backend's target, and compiles it.
std::unique_ptr<Executable> prepare(const Catalogue& catalogue, const Graph& graph, const Backend& backend);

}  // namespace prim
