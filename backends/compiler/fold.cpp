#include "prim/backends/compiler/fold.h"

#include <optional>

#include "prim/ir/simplify.h"
#include "prim/kernels/kernel.h"
#include "prim/primitives/value.h"
#include "prim/vjp/derivatives.h"

namespace prim::compiler {
namespace {

using Axes = std::vector<int64_t>;

class Folding {
 public:
  Graph run(const Graph& graph) && {
    const Values outputs =
        replay(builder_, graph, builder_.inputs_like(graph), [&](const Node& node, const Values& operands) {
          const Value folded = fold(node, operands, graph.types[node.results.at(0)]);
          return folded.exists() ? Values{folded} : copy(node, operands);
        });
    return std::move(builder_).finish(outputs);
  }

 private:
  Values copy(const Node& node, const Values& operands) {
    Regions regions;
    for (const auto& region : node.regions)
      regions.push_back(std::make_shared<const Graph>(compiler::fold(*region)));
    Values results = builder_.emit(*node.op, operands, node.attributes, std::move(regions));
    if (is(*node.op, Primitive::convert) && size_of(operands[0].dtype()) == 2 &&
        operands[0].shape().rank() <= 1)
      widened_[results[0].id()] = operands[0];
    return results;
  }

  Value fold(const Node& node, const Values& operands, const TensorType& type) {
    const Op& op = *node.op;
    if (!op.is_primitive() || !node.regions.empty()) return {};
    using enum Primitive;
    switch (primitive_of(op)) {
      case constant: return number(type, node.attributes.get<Real>("value").to_double());
      case iota: return line_of_indices(node, type);
      case sum:
      case amax: return in_two_steps(node, operands[0]);
      case stop_gradient:
        if (!node.attributes.get<bool>("cancels")) return operands[0];
        [[fallthrough]];
      case broadcast:
        // A 16-bit weight is widened as it is read, and not by a kernel of its own.
        if (const auto narrow = widened_.find(operands[0].id());
            is(op, broadcast) && narrow != widened_.end())
          return prim::convert(prim::broadcast(narrow->second, type.shape), type.dtype);
        [[fallthrough]];
      case reshape:
      case transpose:
      case slice:
        return numbers_.contains(operands[0].id()) ? number(type, numbers_[operands[0].id()]) : Value();
      default:
        return op.form == Form::elementwise || is(op, convert) ? computed(node, operands, type) : Value();
    }
  }

  Value number(const TensorType& type, double value) {
    if (is_float(type.dtype)) value = round_to(type.dtype, value);
    const Value made = full(builder_, type, value);
    numbers_[made.id()] = value;
    return made;
  }

  Value computed(const Node& node, const Values& operands, const TensorType& type) {
    if (!std::ranges::all_of(operands, [&](Value x) { return numbers_.contains(x.id()); })) return {};
    std::vector<Tensor> inputs;
    for (const Value x : operands) inputs.push_back(Tensor::of(x.dtype(), {}, {&numbers_[x.id()], 1}));
    const Tensor result = Tensor::empty(type.dtype, {});
    find_kernel(node.op->name, Device::cpu)({inputs, {&result, 1}, node.attributes});
    const double value = result.values()[0];
    return is_float(type.dtype) || std::abs(value) < 0x1p53 ? number(type, value) : Value();
  }

  // So that a kernel sees that it changes along one axis only.
  Value line_of_indices(const Node& node, const TensorType& type) {
    const size_t axis = normalise_axis(node.attributes.integer("dim"), type.shape.rank(), "iota");
    std::vector<Dim> dims(type.shape.rank(), 1);
    dims[axis] = type.shape[axis];
    return broadcast(iota(builder_, {type.dtype, Shape(std::move(dims))}, static_cast<int64_t>(axis)),
                     type.shape);
  }

  // A kernel gives each row to one thread, so even a reduction over all axes leaves the first to a second
  // step.
  static Value in_two_steps(const Node& node, Value x) {
    Axes rest = node.attributes.get<Axes>("dim"), along_rows;
    for (auto axis = static_cast<int64_t>(x.shape().rank()) - 1;
         axis > 0 && !rest.empty() && rest.back() == axis; --axis) {
      along_rows.insert(along_rows.begin(), axis);
      rest.pop_back();
    }
    if (rest.empty() || along_rows.empty() || compute_type(x.dtype()) != x.dtype()) return {};
    const Primitive reduction = primitive_of(*node.op);
    return call(reduction, {call(reduction, {x}, {{"dim", along_rows}})}, {{"dim", rest}});
  }

  Builder builder_{builtin_catalogue()};
  std::map<ValueId, double> numbers_;
  std::map<ValueId, Value> widened_;
};

}  // namespace

Graph fold(const Graph& graph) { return simplify(Folding().run(graph)); }

}  // namespace prim::compiler
