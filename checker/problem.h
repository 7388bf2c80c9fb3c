// One pass of one op, with fixed attributes and dtype: what a subject is asked to compute.
#pragma once

#include <array>
#include <mutex>

#include "prim/checker/assumptions.h"
#include "prim/checker/bounds/radius.h"
#include "prim/checker/trace/excerpt.h"
#include "prim/ir/catalogue.h"

namespace prim {

// What the reference can compute about each output element.
enum class Quantity : uint8_t {
  value,
  radius,       // worst case
  statistical,  // the radius if errors are independent
  rounded,      // the same, if every intermediate is rounded to 16 bits or to the declared precision
  underflow,    // the part of the radius that comes from underflow
  declared,     // how far the errors that a backend declares move it
  // For excerpts only
  rounded_worst,  // the worst case of `rounded`
  floor,          // what the activations' floors add to the radius
  excess,         // see excess_graph
  // For elementwise problems only
  conditioning,
  undecided,  // one mask for all outputs; of an excerpt, see tainted_graph
  forward,    // the op's own result
};

inline constexpr size_t quantity_count = static_cast<size_t>(Quantity::forward) + 1;

struct Port {
  std::string name;
  DType dtype;
  int level = 0;            // of an input: 0 for the op's own, k for a cotangent that order k adds
  bool per_column = false;  // all rows share it
  Domain domain;
  OperandAssumptions assumed;
  bool linear =
      false;      // one of several inputs, in which the op is linear: it scales errors as a cotangent does
  Extents sizes;  // of an excerpt's port, in a call
};

// The types of an op's inputs at these sizes. Where one graph can serve many sizes, they are symbols.
// `values` are an example's, and one that is no float gives its input its dtype.
std::vector<TensorType> signature(const Op& op, DType dtype, std::span<const Extents> sizes,
                                  std::span<const Tensor> values = {});

// The shapes of an op's inputs, given its first's.
std::vector<Extents> input_shapes(const Op& op, const Attributes& attributes, const Extents& first);

// The op as if it declared just this many inputs, none of them optional or repeated.
Op with_input_count(const Op& op, size_t count);

class Problem {
  std::unique_ptr<const Op> variant_;  // if the op was declared with another list of inputs than is given

 public:
  // `sizes` is a specimen of the op's input sizes, and `values` an example's, as for signature().
  Problem(const Catalogue& catalogue, const Op& op, const Attributes& attributes, DType dtype, int order,
          std::span<const Extents> sizes, Assumptions assumptions, std::span<const Tensor> values = {});
  // Of a traced op that is not elementwise.
  Problem(const Catalogue& catalogue, const Op& op, Excerpt excerpt, int order, Assumptions assumptions);

  const Catalogue& catalogue;
  const Op& op;  // with one declared input for each that is given
  const Attributes attributes;
  const DType dtype;
  const int order;
  const Assumptions assumptions;
  Form form;  // general for an elementwise op whose operands broadcast
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  const std::optional<Excerpt> excerpt;
  double cost = 0;  // of an excerpt's values; see reference_cost

  // Whether an optional input is left out, or a repeated one is given more than once.
  bool has_other_inputs() const { return other_inputs_; }
  // False for a gradient of an op that, with these inputs, takes or gives no floats.
  bool has_result() const;

  // The sizes of all inputs, cotangents included, and of the outputs, given those of the op's own inputs.
  std::vector<Extents> input_sizes(std::span<const Extents> op_inputs) const;
  std::vector<Extents> output_sizes(std::span<const Extents> inputs) const;

  // The precision to which intermediates may be rounded, at the cost of a warning unless it was declared.
  std::optional<DType> rounding_type() const;

  // In primitives, over all inputs. Made on first use; any thread may ask.
  std::shared_ptr<const Graph> graph(Quantity quantity) const;
  // The pass as reverse mode made it, in the compute type.
  const Graph& definition() const { return definition_; }
  // Of an excerpt or a general op: the op's results, in primitives, over the op's own inputs.
  const std::shared_ptr<const Graph>& forward_graph() const { return forward_; }

 private:
  void raise_to_order();
  ErrorModel error_model() const;
  Graph derive(Quantity quantity) const;

  bool other_inputs_ = false;
  std::shared_ptr<const Graph> forward_;
  Graph definition_;
  mutable std::array<std::once_flag, quantity_count> derived_;
  mutable std::array<std::shared_ptr<const Graph>, quantity_count> graphs_;
};

}  // namespace prim
