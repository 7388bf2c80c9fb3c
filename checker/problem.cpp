#include "prim/checker/problem.h"

#include <algorithm>

#include "prim/backends/reference/reference.h"
#include "prim/checker/bounds/radius.h"
#include "prim/primitives/value.h"
#include "prim/vjp/reverse.h"

namespace prim {
namespace {

Form form_at(const Op& op, std::span<const Extents> sizes) {
  const bool alike = std::ranges::count(sizes, sizes[0]) == std::ssize(sizes);
  return op.form == Form::elementwise && !alike ? Form::general : op.form;
}

bool is_linear_in(const Catalogue& catalogue, const Graph& forward, size_t index) {
  Builder builder(catalogue);
  const Values inputs = builder.inputs_like(forward);
  Values values = replay(builder, *lowered(catalogue, forward), inputs);
  for (int order = 0; order < 2 && values[0].exists(); ++order) {
    values = gradients({values[0]}, {full_like(values[0], 1)}, {inputs[index]});
  }
  return !values[0].exists();
}

}  // namespace

std::vector<TensorType> signature(const Op& op, DType dtype, std::span<const Extents> sizes) {
  const bool symbolic = form_at(op, sizes) != Form::general;
  std::vector<Dim> dims;
  for (size_t axis = 0; axis < sizes[0].size(); ++axis) dims.push_back(Dim::symbol(fmt::format("d{}", axis)));
  std::vector<TensorType> types;
  for (size_t i = 0; i < sizes.size(); ++i) {
    Shape shape = Shape::of(sizes[i]);
    if (symbolic && !dims.empty()) shape = op.inputs[i].per_column ? Shape{dims.back()} : Shape(dims);
    types.push_back({op.inputs[i].boolean ? DType::boolean : dtype, shape});
  }
  return types;
}

std::vector<Extents> input_shapes(const Op& op, const Attributes& attributes, const Extents& first) {
  const int64_t columns = op.form == Form::rowwise ? first[row_axis(op, attributes, first.size())] : 0;
  std::vector<Extents> shapes;
  for (const Input& input : op.inputs) shapes.push_back(input.per_column ? Extents{columns} : first);
  return shapes;
}

Problem::Problem(const Catalogue& catalogue, const Op& op, const Attributes& given, DType dtype, int order,
                 std::span<const Extents> sizes, Assumptions assumed)
    : catalogue(catalogue),
      op(op),
      attributes(complete_attributes(op, given, dtype)),
      dtype(dtype),
      order(order),
      assumptions(std::move(assumed)),
      form(form_at(op, sizes)) {
  definition_ = graph_of(catalogue, op, signature(op, compute_type(dtype), sizes), attributes);
  const auto stored = [&](ValueId id) {
    const DType computed = definition_.types[id].dtype;
    return computed == compute_type(dtype) ? dtype : computed;
  };
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    const Input& input = op.inputs[i];
    inputs.push_back({input.name, stored(definition_.inputs[i]), 0, input.per_column, input.domain});
    inputs[i].linear =
        form == Form::elementwise && op.inputs.size() > 1 && is_linear_in(catalogue, definition_, i);
  }
  outputs = {{"y", stored(definition_.outputs[0])}};
  if (const auto* declared = std::get_if<DType>(attributes.find("dtype"))) outputs[0].dtype = *declared;

  for (int level = 1; level <= order; ++level) {
    definition_ = differentiate(catalogue, definition_, op.inputs.size());
    for (const Port& output : outputs) {
      inputs.push_back({definition_.input_names.at(inputs.size()), output.dtype, level, output.per_column});
    }
    outputs.clear();
    for (const Port& input : inputs) {
      if (input.level == 0 && is_float(input.dtype))
        outputs.push_back({"d" + input.name, dtype, 0, input.per_column});
    }
  }
  for (Port& input : inputs) input.assumed = assumptions.about(input.name, input.level > 0);
  for (Port& output : outputs) output.assumed = assumptions.about(output.name, true);
}

std::vector<Extents> Problem::input_sizes(std::span<const Extents> op_inputs) const {
  if (form == Form::elementwise) return {inputs.size(), op_inputs[0]};
  const Graph own{definition_.types,
                  {definition_.inputs.begin(), definition_.inputs.begin() + std::ssize(op_inputs)},
                  definition_.input_names};
  const Bindings bindings = bind_symbols(own, op_inputs);
  std::vector<Extents> sizes;
  for (const ValueId input : definition_.inputs)
    sizes.push_back(definition_.types[input].shape.evaluate(bindings));
  return sizes;
}

std::vector<Extents> Problem::output_sizes(std::span<const Extents> sizes) const {
  if (form == Form::elementwise) return {outputs.size(), sizes[0]};
  return prim::output_sizes(definition_, sizes);
}

std::optional<DType> Problem::rounding_type() const {
  if (assumptions.intermediates) return assumptions.intermediates;
  return dtype == compute_type(dtype) ? std::nullopt : std::optional(dtype);
}

std::shared_ptr<const Graph> Problem::graph(Quantity quantity) const {
  const auto place = static_cast<size_t>(quantity);
  std::call_once(derived_[place], [&] { graphs_[place] = lowered(catalogue, derive(quantity)); });
  return graphs_[place];
}

Graph Problem::derive(Quantity quantity) const {
  const FloatFormat& format = format_of(compute_type(dtype));
  const bool elementwise = form == Form::elementwise;
  // An elementwise op is given credit for its conditioning from its exact derivative, and for its kinks from
  // its values on either side. Other ops get both through the radius.
  ErrorModel model{
      .roundoff = format.unit_roundoff,
      .underflow = std::max(format.smallest_subnormal / 2, format_of(DType::f64).smallest_subnormal),
      .sum_roundoff = format.unit_roundoff,
      .input_roundoff = elementwise || op.contract.exact_inputs ? 0 : format.unit_roundoff / 4,
      .ties_undecided = order > 0,
      .jumps = !elementwise};
  if (assumptions.accumulator) {
    model.sum_roundoff = std::max(model.sum_roundoff, format_of(*assumptions.accumulator).unit_roundoff);
  }
  switch (quantity) {
    case Quantity::value: return definition_;
    case Quantity::radius: break;
    case Quantity::statistical: model.quadrature = true; break;
    case Quantity::rounded:
      model.quadrature = true;
      model.roundoff = format_of(*rounding_type()).unit_roundoff;
      model.underflow = format_of(*rounding_type()).smallest_subnormal / 2;
      model.jumps = false;
      break;
    case Quantity::underflow: model = {.underflow = model.underflow}; break;
    case Quantity::conditioning: return conditioning_graph(catalogue, definition_);
    case Quantity::undecided:
      // A kernel may round a threshold to the storage type.
      model.roundoff = std::max(model.roundoff, format_of(dtype).unit_roundoff / radii_allowed);
      return undecided_graph(catalogue, *graph(Quantity::value), model);
    case Quantity::forward: {
      Builder builder(catalogue);
      const Values all = builder.inputs_like(definition_);
      const Values results = builder.emit(op, std::span(all).first(op.inputs.size()), attributes);
      return std::move(builder).finish(results);
    }
  }
  return radius_graph(catalogue, *graph(Quantity::value), model);
}

}  // namespace prim
