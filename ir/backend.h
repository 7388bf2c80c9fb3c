// What a backend implements.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "prim/ir/formula.h"
#include "prim/ir/graph.h"
#include "prim/ir/tensor.h"

namespace prim {

// A question about one use of an op. An op with no operands has its dtype among its attributes.
using InstanceTest =
    std::function<bool(const Op& op, std::span<const TensorType> operands, const Attributes& attributes)>;

// What a backend runs. The default is every primitive and no composite. composite_rules/target.h makes
// targets from lists, names and files.
struct Target {
  InstanceTest keeps;  // true for a composite that the backend runs as it is; empty if it keeps none
  InstanceTest lacks;  // true for a primitive that must give way to its fallback; empty if it has them all
  // The most that the backend's own op errs in this dtype, in ULP. Empty, or 0, for an op that is as good as
  // the checker takes for granted.
  std::function<double(const Op& op, DType dtype)> ulps;
  // By op's name: rules that take the place of the catalogue's when lowering for this target.
  std::map<std::string, Formula, std::less<>> rules;
  std::string name;  // for messages and reports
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
  // The graph holds only what the target takes.
  virtual std::unique_ptr<Executable> compile(Graph graph) const = 0;
};

}  // namespace prim
