// One pass of one op, with fixed attributes and dtype: what a subject is asked to compute.
#pragma once

#include <array>
#include <mutex>

#include "prim/checker/assumptions.h"
#include "prim/ir/catalogue.h"

namespace prim {

// What the reference can compute about each output element.
enum class Quantity : uint8_t {
  value,
  radius,       // worst case
  statistical,  // the radius if errors are independent
  rounded,      // the same, if every intermediate is rounded to 16 bits or to the declared precision
  underflow,    // the part of the radius that comes from underflow
  // For elementwise problems only
  conditioning,
  undecided,  // one mask for all outputs
  forward,    // the op's own result
};

inline constexpr size_t quantity_count = static_cast<size_t>(Quantity::forward) + 1;

struct Port {
  std::string name;
  DType dtype;
  int level = 0;  // of an input: 0 for the op's own, k for a cotangent that order k adds
  bool per_column = false;
  Domain domain;
  OperandAssumptions assumed;
  bool linear =
      false;  // one of several inputs, in which the op is linear: it scales errors as a cotangent does
};

// The types of an op's inputs at these sizes. Where one graph can serve many sizes, they are symbols.
std::vector<TensorType> signature(const Op& op, DType dtype, std::span<const Extents> sizes);

// The shapes of an op's inputs, given its first's.
std::vector<Extents> input_shapes(const Op& op, const Attributes& attributes, const Extents& first);

class Problem {
 public:
  // `sizes` is a specimen of the op's input sizes, as for signature().
  Problem(const Catalogue& catalogue, const Op& op, const Attributes& attributes, DType dtype, int order,
          std::span<const Extents> sizes, Assumptions assumptions);

  const Catalogue& catalogue;
  const Op& op;
  const Attributes attributes;
  const DType dtype;
  const int order;
  const Assumptions assumptions;
  Form form;  // general for an elementwise op whose operands broadcast
  std::vector<Port> inputs;
  std::vector<Port> outputs;

  // The sizes of all inputs, cotangents included, and of the outputs, given those of the op's own inputs.
  std::vector<Extents> input_sizes(std::span<const Extents> op_inputs) const;
  std::vector<Extents> output_sizes(std::span<const Extents> inputs) const;

  // The precision to which intermediates may be rounded, at the cost of a warning unless it was declared.
  std::optional<DType> rounding_type() const;

  // In primitives, over all inputs. Made on first use; any thread may ask.
  std::shared_ptr<const Graph> graph(Quantity quantity) const;
  // The pass as reverse mode made it, in the compute type.
  const Graph& definition() const { return definition_; }

 private:
  Graph derive(Quantity quantity) const;

  Graph definition_;
  mutable std::array<std::once_flag, quantity_count> derived_;
  mutable std::array<std::shared_ptr<const Graph>, quantity_count> graphs_;
};

}  // namespace prim
