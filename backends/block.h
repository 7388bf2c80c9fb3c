// Runs one graph or region, node after node.
#pragma once

#include "prim/backends/buffer_pool.h"
#include "prim/backends/executor.h"

namespace prim {

// What a graph and its regions share.
struct Runtime {
  Device device;
  Kernel convert;
  BufferPool pool{device};
  Bindings bindings;
  int64_t edition = 0;  // of the bindings
  // Only memory is of interest: nothing is computed, both branches are taken, and a loop turns twice.
  bool rehearsal = false;

  void copy(const Tensor& from, const Tensor& to) const { convert({{&from, 1}, {&to, 1}, {}}); }
};

class Block {
 public:
  // The graph and the runtime must outlive it.
  Block(const Graph& graph, Runtime& runtime, const KernelFinder& kernels, const LaunchFinder& launches);

  // It takes the inputs, and so may overwrite those that the in-place pass took for its own. A result that
  // has an address is filled in. Any other is set to dense memory that nothing else holds.
  void run(std::span<Tensor> inputs, std::span<Tensor> results);

  // At the present bindings.
  const Extents& sizes_of(ValueId id);

 private:
  struct Step {
    Kernel kernel = nullptr;
    Launch launch;
    std::vector<Block> regions;
    double number = 0;  // of a constant, a dimension or a pad, with the tensor that holds it
    Tensor scalar;
  };

  void find_destinations();
  void launch(const Node& node, const Step& step);
  void branch(const Node& node, Step& step);
  void loop(const Node& node, Step& step);
  std::vector<Tensor> operands_of(const Node& node, size_t first);
  bool holds(const Tensor& mask) const;
  Tensor destination_of(ValueId id) const;
  Tensor exclusive(Tensor tensor);
  void deliver();

  Tensor view(const Node& node, Step& step);
  Tensor windowed(const Node& node, const Tensor& whole, const Extents& sizes) const;
  Tensor indices(const Node& node, const Extents& sizes);
  Tensor scalar(const Node& node, Step& step);

  const Graph& graph_;
  Runtime& runtime_;
  std::vector<size_t> last_uses_;
  std::vector<Step> steps_;        // by node
  std::vector<int> destinations_;  // by value: the result whose memory it can be made in, or -1

  int64_t edition_ = -1;
  std::vector<Extents> sizes_;  // by value
  std::vector<Tensor> values_;
  std::vector<Tensor> operands_;
  std::span<Tensor> results_;
  std::vector<bool> may_fill_;  // by result: it has an address, at which no input lies
};

}  // namespace prim
