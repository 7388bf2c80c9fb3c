// What a backend implements.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "prim/ir/graph.h"
#include "prim/ir/tensor.h"

namespace prim {

// What a backend takes besides the primitives.
struct Target {
  // True for a composite that the backend runs as it is. Empty if it keeps none.
  std::function<bool(const Op& op, std::span<const TensorType> operands, const Attributes& attributes)> keeps;
};

// A graph that is ready to run at any sizes its symbols allow. One thread uses it at a time.
class Executable {
 public:
  virtual ~Executable() = default;
  // The caller allocates the outputs; output_sizes gives their sizes.
  virtual void run(std::span<const Tensor> inputs, std::span<const Tensor> outputs) = 0;
};

class Backend {
 public:
  virtual ~Backend() = default;
  virtual Device device() const = 0;
  virtual Target target() const = 0;
  // The graph holds only primitives and what the target keeps.
  virtual std::unique_ptr<Executable> compile(Graph graph) const = 0;
};

}  // namespace prim
