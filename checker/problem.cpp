#include "prim/checker/problem.h"

#include <algorithm>
#include <cmath>

#include "prim/backends/reference/reference.h"
#include "prim/checker/trace/graphs.h"
#include "prim/checker/trace/survey.h"
#include "prim/composite_rules/decompose.h"
#include "prim/ir/simplify.h"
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

std::string output_name(const Graph& graph, size_t output) {
  return graph.outputs.size() == 1 ? "y" : fmt::format("y{}", output);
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
    types.push_back({op.inputs[i].boolean ? DType::boolean : op.inputs[i].dtype.value_or(dtype), shape});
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
    const bool has_own_dtypes = op.traced && op.form == Form::general;
    return computed == compute_type(dtype) && !has_own_dtypes ? dtype : computed;
  };
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    const Input& input = op.inputs[i];
    inputs.push_back({input.name, stored(definition_.inputs[i]), 0, input.per_column, input.domain});
    inputs[i].linear =
        form == Form::elementwise && op.inputs.size() > 1 && is_linear_in(catalogue, definition_, i);
  }
  for (const ValueId id : definition_.outputs)
    outputs.push_back({output_name(definition_, outputs.size()), stored(id)});
  if (const auto* declared = std::get_if<DType>(attributes.find("dtype"))) outputs[0].dtype = *declared;
  if (op.form == Form::general) {
    const auto indices = index_uses(*lowered(catalogue, definition_));
    for (size_t i = 0; i < indices.size(); ++i) {
      if (indices[i]) inputs[i].domain = {0, static_cast<double>(indices[i]->limit)};
    }
  }
  raise_to_order();
}

Problem::Problem(const Catalogue& catalogue, const Op& op, Excerpt part, int order, Assumptions assumed)
    : catalogue(catalogue),
      op(op),
      dtype(checked_dtype(*op.traced)),
      order(order),
      assumptions(std::move(assumed)),
      form(Form::general),
      excerpt(std::move(part)),
      definition_(retyped(catalogue, excerpt->graph, compute_type)) {
  forward_ = lowered(catalogue, definition_);
  const Graph& whole = *op.traced;
  const auto port = [&](std::string name, ValueId id, bool shared) {
    const auto& [stored, shape] = whole.types[id];
    return Port{.name = std::move(name), .dtype = stored, .per_column = shared, .sizes = shape.evaluate({})};
  };
  for (size_t i = 0; i < op.inputs.size(); ++i)
    inputs.push_back(port(op.inputs[i].name, whole.inputs[i], !excerpt->by_rows[i]));
  for (const ValueId id : whole.outputs)
    outputs.push_back(port(output_name(whole, outputs.size()), id, false));
  raise_to_order();

  Builder builder(catalogue);
  Values results = replay(builder, definition_, builder.inputs_like(definition_));
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].per_column && element_count(outputs[i].sizes) > excerpt->largest_shared_gradient)
      results[i] = full(builder, {results[i].dtype(), {0}}, 0);
  }
  definition_ = simplify(std::move(builder).finish(results));
  cost = reference_cost(*graph(Quantity::value), dtype == DType::f64);
}

Graph Problem::differentiated(const Graph& graph) const {
  Graph gradients = differentiate(catalogue, graph, op.inputs.size());
  const std::vector<ValueId> of_floats = std::exchange(gradients.outputs, {});
  for (size_t i = 0, next = 0; i < op.inputs.size(); ++i) {
    if (!is_float(inputs[i].dtype)) continue;
    const ValueId gradient = of_floats[next++];
    if (op.inputs[i].differentiable) gradients.outputs.push_back(gradient);
  }
  return gradients.outputs.size() == of_floats.size() ? gradients : simplify(gradients);
}

void Problem::raise_to_order() {
  const auto mirror = [](const Port& port, std::string name, int level) {
    return Port{.name = std::move(name),
                .dtype = port.dtype,
                .level = level,
                .per_column = port.per_column,
                .sizes = port.sizes};
  };
  for (int level = 1; level <= order; ++level) {
    definition_ = differentiated(definition_);
    for (const Port& output : outputs) {
      if (is_float(output.dtype))
        inputs.push_back(mirror(output, definition_.input_names.at(inputs.size()), level));
    }
    outputs.clear();
    for (size_t i = 0; i < op.inputs.size(); ++i) {
      if (is_float(inputs[i].dtype) && op.inputs[i].differentiable)
        outputs.push_back(mirror(inputs[i], "d" + inputs[i].name, 0));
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

ErrorModel Problem::error_model() const {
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
      .jumps = !elementwise,
      .deep = excerpt.has_value()};
  if (assumptions.accumulator) {
    model.sum_roundoff = std::max(model.sum_roundoff, format_of(*assumptions.accumulator).unit_roundoff);
  }
  if (assumptions.matmul_digits) model.matmul_roundoff = std::ldexp(1.0, -*assumptions.matmul_digits);
  // What has no gradient is a mask or a table, and a comparison of it is not in doubt.
  for (size_t i = 0; i < op.inputs.size() && order > 0; ++i) {
    if (!op.inputs[i].differentiable) model.exact_inputs.push_back(i);
  }
  return model;
}

Graph Problem::derive(Quantity quantity) const {
  ErrorModel model = error_model();
  const auto round_intermediates = [&] {
    model.roundoff = format_of(*rounding_type()).unit_roundoff;
    model.underflow = format_of(*rounding_type()).smallest_subnormal / 2;
    if (excerpt) model.allowed = rounding_radii_allowed;
  };
  switch (quantity) {
    case Quantity::value: return definition_;
    case Quantity::radius: break;
    case Quantity::statistical: model.quadrature = true; break;
    case Quantity::rounded:
    case Quantity::rounded_worst:
      round_intermediates();
      model.quadrature = quantity == Quantity::rounded;
      model.jumps = excerpt.has_value();
      if (!excerpt) break;
      // A gradient from a saved result, as exp(x - logsumexp) is, errs as if x had been rounded again.
      if (!model.quadrature) model.input_roundoff = model.roundoff;
      model.activation_floor = model.roundoff;
      return radius_graph(catalogue, decompose(catalogue, definition_), model);
    case Quantity::floor:
      return radius_graph(catalogue, decompose(catalogue, definition_),
                          {.quadrature = true, .activation_floor = floor_roundoffs * model.roundoff});
    case Quantity::excess: return excess_graph(catalogue, definition_, dtype);
    case Quantity::underflow: model = {.underflow = model.underflow}; break;
    case Quantity::conditioning: return conditioning_graph(catalogue, definition_);
    case Quantity::undecided:
      if (excerpt) {
        if (rounding_type()) round_intermediates();
        model.quadrature = true;
        return tainted_graph(catalogue, *forward_, model);
      }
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
