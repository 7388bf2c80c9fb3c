#include "prim/checker/problem.h"

#include <algorithm>
#include <cmath>

#include "prim/backends/reference/reference.h"
#include "prim/checker/bounds/declared.h"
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

// One for each row of the last axis.
bool is_label(const Op& op, const Input& input) {
  return op.form == Form::rowwise && input.dtype && !input.per_column;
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

// Integers are drawn from low to high - 1. One of which nothing is known is an index, and 0 or 1, unless it
// stands where floats may.
Domain drawn_domain(const Input& input, DType dtype, const std::optional<IndexUse>& index) {
  if (is_float(dtype)) return input.domain;
  if (dtype == DType::boolean) return {0, 2};
  if (std::isfinite(input.domain.high))
    return {std::isfinite(input.domain.low) ? input.domain.low : 0, input.domain.high};
  if (index) return {0, static_cast<double>(index->limit)};
  if (input.dtype) return {0, 2};
  return {std::max(input.domain.low, dtype == DType::u8 ? 0.0 : -4), 5};
}

std::string output_name(const Graph& graph, size_t output) {
  return graph.outputs.size() == 1 ? "y" : fmt::format("y{}", output);
}

}  // namespace

std::vector<TensorType> signature(const Op& op, DType dtype, std::span<const Extents> sizes,
                                  std::span<const Tensor> values) {
  const bool symbolic = form_at(op, sizes) != Form::general;
  std::vector<Dim> dims;
  for (size_t axis = 0; axis < sizes[0].size(); ++axis) dims.push_back(Dim::symbol(fmt::format("d{}", axis)));
  std::vector<TensorType> types;
  for (size_t i = 0; i < sizes.size(); ++i) {
    const Input& input = op.input(i);
    Shape shape = Shape::of(sizes[i]);
    if (symbolic && !dims.empty()) {
      shape = input.per_column ? Shape{dims.back()}
                               : Shape(std::vector(dims.begin(), dims.end() - (is_label(op, input) ? 1 : 0)));
    }
    types.push_back({input.boolean ? DType::boolean : input.dtype.value_or(dtype), shape});
    if (i < values.size() && !is_float(values[i].dtype)) types[i].dtype = values[i].dtype;
  }
  return types;
}

Op with_input_count(const Op& op, size_t count) {
  Op variant = op;
  variant.inputs.clear();
  for (size_t place = 0; place < count; ++place) {
    Input& input = variant.inputs.emplace_back(op.input(place));
    input.name = operand_name(op, place);
    input.optional = input.repeats = false;
  }
  return variant;
}

std::vector<Extents> input_shapes(const Op& op, const Attributes& attributes, const Extents& first) {
  const int64_t columns = op.form == Form::rowwise ? first[row_axis(op, attributes, first.size())] : 0;
  std::vector<Extents> shapes;
  for (const Input& input : op.inputs) {
    shapes.push_back(input.per_column ? Extents{columns} : first);
    if (is_label(op, input)) shapes.back().pop_back();
  }
  return shapes;
}

Problem::Problem(const Catalogue& catalogue, const Op& declared, const Attributes& given, DType dtype,
                 int order, std::span<const Extents> sizes, Assumptions assumed,
                 std::span<const Tensor> values)
    : variant_(sizes.size() == declared.inputs.size() && !declared.inputs.back().repeats
                   ? nullptr
                   : std::make_unique<const Op>(with_input_count(declared, sizes.size()))),
      catalogue(catalogue),
      op(variant_ ? *variant_ : declared),
      attributes(complete_attributes(op, given, dtype)),
      dtype(dtype),
      order(order),
      assumptions(std::move(assumed)),
      form(form_at(op, sizes)),
      other_inputs_(sizes.size() != declared.inputs.size()) {
  const auto graph_in = [&](DType floats) {
    return graph_of(catalogue, declared, signature(op, floats, sizes, values), attributes);
  };
  definition_ = graph_in(compute_type(dtype));
  const Graph stored = dtype == compute_type(dtype) ? definition_ : graph_in(dtype);
  std::vector<std::optional<IndexUse>> indices(op.inputs.size());
  if (op.form == Form::general) {
    forward_ = lowered(catalogue, definition_);
    indices = index_uses(*forward_);
  }
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    const Input& input = op.inputs[i];
    const DType own = stored.types[stored.inputs[i]].dtype;
    inputs.push_back({input.name, own, 0, input.per_column, drawn_domain(input, own, indices[i])});
    inputs[i].linear =
        form == Form::elementwise && op.inputs.size() > 1 && is_linear_in(catalogue, definition_, i);
  }
  for (const ValueId id : stored.outputs)
    outputs.push_back({output_name(stored, outputs.size()), stored.types[id].dtype});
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

bool Problem::has_result() const { return !outputs.empty() && inputs.back().level == order; }

void Problem::raise_to_order() {
  const auto mirror = [](const Port& port, std::string name, int level) {
    return Port{.name = std::move(name),
                .dtype = port.dtype,
                .level = level,
                .per_column = port.per_column,
                .sizes = port.sizes};
  };
  for (int level = 1; level <= order; ++level) {
    definition_ = differentiate(catalogue, definition_, op, op.inputs.size());
    for (const Port& output : outputs) {
      if (is_float(output.dtype))
        inputs.push_back(mirror(output, definition_.input_names.at(inputs.size()), level));
    }
    outputs.clear();
    for (size_t i = 0; i < op.inputs.size(); ++i) {
      if (is_float(inputs[i].dtype) && op.inputs[i].differentiable)
        outputs.push_back(mirror(inputs[i], "d" + inputs[i].name, 0));
    }
    if (inputs.back().level != level) break;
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
    case Quantity::declared: return declared_error_graph(catalogue, definition_, *assumptions.target);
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
