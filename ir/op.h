// The declaration of an op: all that the engine, the checker, the benchmarks and the docs know of it.
#pragma once

#include <algorithm>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "prim/ir/formula.h"
#include "prim/ir/tensor.h"

namespace prim {

enum class Form : uint8_t {
  elementwise,  // operands of one shape; each result element depends on the same element of each
  rowwise,      // works along one axis of the first input: the attribute `dim` if there is one, else the last
  general,      // checked on its declared examples
};

// Where an input's values usually lie. Benchmarks and the checker's ordinary samples stay inside; sweeps do
// not.
struct Domain {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
};

struct Input {
  std::string name;
  bool per_column = false;  // of a rowwise op: a vector as long as a row, such as a weight
  bool boolean = false;
  Domain domain;
  std::optional<DType> dtype;  // of an input that keeps its own whatever dtype is checked, such as an index
  bool differentiable = true;  // false for a float input whose gradient is not asked for
  bool optional = false;       // may be left out, together with all the inputs after it
  bool repeats = false;        // of the last input: may be given any number of times
};

struct AttributeSpec {
  std::string name;
  Attribute fallback;             // the default, which also fixes the type
  std::vector<Attribute> trials;  // other values for the checker to try; for text, the only other choices
  std::vector<std::string> aliases;
  Attribute (*fallback_for)(DType) = nullptr;  // for a default that depends on the dtype
  bool semantic = true;                        // false if it steers a backend and leaves the maths alone
};

// The error that is absolute, not relative, and that makes a warning rather than a failure.
enum class Floor : uint8_t { none, activation, row };

struct Contract {
  Floor floor = Floor::none;
  bool exact_inputs = false;  // the op must not even err as if its input were rounded: log near 1
  double ulps = 4;            // the project's own forward kernels: this plus the condition number, in ULP
  double stability = 32;  // the rule's and the VJP's radius stays within this multiple of the conditioning
};

struct Example {
  std::vector<Extents> shapes;
  Attributes attributes;
  // By input, and null where the checker draws them. Of a traced op: the inputs that it was traced on.
  std::vector<Tensor> values;
};

// The derivative of an elementwise primitive by one operand.
struct Partial {
  Formula times;  // (g, operands..., result) -> g times the derivative; empty where that is always 0
  Formula mask;   // (operands...) -> where the operand reaches the result at all; empty for everywhere
};

// An op applied to types, as type inference sees it.
struct Instance {
  const Catalogue& catalogue;
  const Op& op;
  std::span<const TensorType> operands;
  const Attributes& attributes;
  const Regions& regions;
};

struct Op {
  std::string name;
  std::vector<std::string> aliases;
  std::string summary;
  std::string notes;  // what the summary leaves out: kinks, ties, and where frameworks differ
  Form form = Form::elementwise;
  std::vector<Input> inputs{{"x"}};
  std::vector<std::string> results;  // their names, where there is a fixed number above one
  std::vector<AttributeSpec> attributes;
  Contract contract;
  std::vector<Example> examples;
  bool in_place = false;  // of a general op: its result has its first input's type, and may replace it
  bool integers = false;  // of an elementwise composite: it takes integers and masks too
  std::string fused_by;   // of a general op: the op in its rule whose fused kernel does the work
  bool listed = true;     // false for backward ops and for helpers of derivatives
  // The graph that a traced op was made from. It fixes the shapes and dtypes of the inputs and the results.
  std::shared_ptr<const Graph> traced;

  // Refuses attributes that make no sense together.
  std::function<void(const Attributes&)> validate;
  // Without it a general op's results have the types that its rule gives, and another op's result has the
  // type of its first input that is no mask.
  std::function<std::vector<TensorType>(const Instance&)> infer;

  int opcode = -1;  // a primitive's place in the closed set
  Formula rule;     // a composite's decomposition; a primitive's fallback, for a target that lacks it

  std::vector<Partial> partials;  // of an elementwise primitive
  Formula vjp;                    // (inputs..., cotangents...) -> gradients; else the rule is differentiated

  bool is_primitive() const { return opcode >= 0; }
  // The result may be written over the first input.
  bool runs_in_place() const;
  // The declaration of the operand at this place.
  const Input& input(size_t place) const { return inputs[std::min(place, inputs.size() - 1)]; }
  size_t required_inputs() const;
  const std::string& kernel_name() const { return fused_by.empty() ? name : fused_by; }
};

std::vector<TensorType> result_types(const Instance& instance);

// Every attribute of the op, under its own name and in its own type. `dtype` is that of the first operand.
Attributes complete_attributes(const Op& op, const Attributes& given, DType dtype);

// Null if the op has no attribute of that name or alias.
const AttributeSpec* find_attribute(const Op& op, std::string_view name);
const AttributeSpec& attribute_spec(const Op& op, std::string_view name);

// Reads text such as "1e-5", "tanh" or "0,2" as the attribute's type.
Attribute parse_attribute(const Op& op, const AttributeSpec& spec, std::string_view text);

// The axis along which a rowwise op works on an input of this rank.
size_t row_axis(const Op& op, const Attributes& attributes, size_t rank);

}  // namespace prim
