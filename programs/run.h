// Runs a model's function on the CPU.
#pragma once

#include "prim/backends/executor.h"
#include "prim/formats/model.h"

namespace prim {

struct RunOptions {
  // `decomposed` runs a decomposed model's own primitives; the other two start from the composites.
  Via via = Via::fused;
  std::string function;
};

// The most bytes held at once, with the parameters, the inputs and the outputs.
struct PeakMemory {
  size_t before;  // the in-place pass
  size_t after;
};

// Of the graph as it stands. Nothing is computed.
PeakMemory peak_memory(const Graph& graph, std::span<const Extents> input_sizes);
std::string to_string(const PeakMemory& memory);

// Does the work that depends on parameters alone when it is made. It takes any sizes that the symbols allow.
// One thread uses it at a time.
class ModelRunner {
 public:
  explicit ModelRunner(const Model& model, const RunOptions& options = {});

  // The inputs are host tensors, by name. The outputs are new, and row-major.
  std::vector<Tensor> run(const Tensors& inputs);
  PeakMemory memory(const Tensors& inputs) const;

 private:
  std::vector<Tensor> arguments(const Tensors& inputs) const;

  Model model_;  // with the one function, in the backend's ops and without what was hoisted
  Via via_;
  std::vector<Tensor> hoisted_;
  std::unique_ptr<Executable> executable_;
};

// A tensor for each of the graph's first `count` inputs, from `inputs` or from the parameters. Refuses an
// input that is missing, unknown, or of another dtype.
std::vector<Tensor> arguments_for(const Model& model, const ModelFunction& function, const Tensors& inputs,
                                  size_t count);

// Runs an executable that was made from `graph`, into new tensors.
std::vector<Tensor> results_of(Executable& executable, const Graph& graph, std::span<const Tensor> inputs);

}  // namespace prim
