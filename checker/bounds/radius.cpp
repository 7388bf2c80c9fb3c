#include "prim/checker/bounds/radius.h"

#include <cmath>
#include <unordered_map>

#include "prim/primitives/value.h"
#include "prim/vjp/reverse.h"

namespace prim {
namespace {

// Throughout, an absent radius is zero and an absent doubt is false.

// A zero radius times an infinite slope, or the reverse, carries no error.
Value or_zero(Value term) { return where(equal(term, term), term, 0); }

Value either(Value a, Value b) { return a.exists() && b.exists() ? a | b : (a.exists() ? a : b); }

Value plus(Value a, Value b) { return a.exists() && b.exists() ? a + b : (a.exists() ? a : b); }

class Propagation {
 public:
  Propagation(const Catalogue& catalogue, const Graph& graph, const ErrorModel& model)
      : builder(catalogue), inputs(builder.inputs_like(graph)), model_(model) {
    for (const Value input : inputs) {
      if (model.input_roundoff > 0 && is_float(input.dtype()))
        radii_[input.id()] = abs(input) * model.input_roundoff;
    }
    outputs = replay(builder, graph, inputs, [&](const Node& node, const Values& operands) {
      const Value result = builder.emit(*node.op, operands, node.attributes)[0];
      if (is_float(result.dtype())) {
        radii_[result.id()] = radius_after(node, operands, result);
      } else {
        doubts_[result.id()] = doubt_after(node, operands);
      }
      return Values{result};
    });
  }

  Value radius(Value value) { return radii_[value.id()]; }
  Value radius_or_zero(Value value) { return radius(value).exists() ? radius(value) : full_like(value, 0); }

  Builder builder;
  Values inputs;
  Values outputs;
  Values decisions_in_doubt;

 private:
  Value combined(const Values& terms) const {
    Values present = terms;
    std::erase_if(present, [](Value term) { return !term.exists(); });
    if (present.size() < 2) return present.empty() ? Value() : present[0];
    Value total;
    for (const Value term : present) total = plus(total, model_.quadrature ? square(term) : term);
    return model_.quadrature ? sqrt(total) : total;
  }

  Value rounding(Value result, bool underflows = true) const {
    const Value relative = model_.roundoff > 0 ? abs(result) * model_.roundoff : Value();
    return underflows && model_.underflow > 0 ? plus(relative, full_like(result, model_.underflow))
                                              : relative;
  }

  Value too_close(Value a, Value b) {
    const Value spread = plus(radius(a), radius(b));
    if (!spread.exists()) return model_.ties_undecided ? equal(a, b) : Value();
    // Strictly inside, so that an infinite value is not in doubt for having an infinite radius.
    const Value close = abs(a - b) < spread * radii_allowed;
    return model_.ties_undecided ? close | equal(a, b) : close;
  }

  Value noted(Value doubt) {
    if (doubt.exists()) decisions_in_doubt.push_back(doubt);
    return doubt;
  }

  Value doubt_after(const Node& node, const Values& operands) {
    if (is(*node.op, Primitive::lt) || is(*node.op, Primitive::le))
      return noted(too_close(operands[0], operands[1]));
    Value doubt;
    for (const Value operand : operands) doubt = either(doubt, doubts_[operand.id()]);
    return node.op->form == Form::general && !is(*node.op, Primitive::convert) ? moved(node, doubt) : doubt;
  }

  // What lies beside a value, taken through the same broadcast or reshape.
  Value moved(const Node& node, Value beside) {
    return beside.exists() ? builder.emit(*node.op, {&beside, 1}, node.attributes)[0] : Value();
  }

  // The radius of a choice between a and b that, where `doubt` holds, might have gone the other way.
  Value chosen(Value picks_a, Value a, Value b, Value doubt, bool continuous) {
    const bool in_doubt = model_.jumps && doubt.exists();
    if (!radius(a).exists() && !radius(b).exists() && (!in_doubt || continuous)) return {};
    const Value picked = where(picks_a, radius_or_zero(a), radius_or_zero(b));
    if (!in_doubt) return picked;
    const Value larger = max(radius_or_zero(a), radius_or_zero(b));
    return where(doubt, continuous ? larger : larger + or_zero(abs(a - b)) / radii_allowed, picked);
  }

  Value unit_jump(Value result, Value doubt) const {
    return model_.jumps && doubt.exists() ? where(doubt, full_like(result, 1 / radii_allowed), 0) : Value();
  }

  Value of_sum(const Node& node, Value terms, Value total) {
    const auto& axes = node.attributes.get<std::vector<int64_t>>("dim");
    std::vector<Dim> counted;
    for (const int64_t axis : axes) counted.push_back(terms.shape()[axis]);
    const Value n = count_like(total, Shape(std::move(counted)));
    const Value carried = radius(terms);
    if (model_.quadrature) {
      return combined({carried.exists() ? sqrt(sum(square(carried), axes)) : Value(),
                       sqrt(n * (sum(square(terms), axes) + square(total))) * model_.sum_roundoff,
                       rounding(total, false)});
    }
    // In any order a sum errs by under n u sum|term|; this, times radii_allowed, is twice that.
    return combined({carried.exists() ? sum(carried, axes) : Value(),
                     sum(abs(terms), axes) * ((1 + n / 8) * model_.sum_roundoff)});
  }

  Value through_partials(const Node& node, const Values& operands, Value result) {
    Values terms{rounding(result)};
    for (size_t i = 0; i < operands.size(); ++i) {
      if (!radius(operands[i]).exists()) continue;
      Values arguments{radius(operands[i])};
      arguments.insert(arguments.end(), operands.begin(), operands.end());
      arguments.push_back(result);
      terms.push_back(or_zero(abs(node.op->partials.at(i).times(arguments, node.attributes)[0])));
    }
    // First order is not enough where the slope is 0 or infinite.
    if (is(*node.op, Primitive::mul) && terms.size() == 3) {
      terms.push_back(or_zero(radius(operands[0]) * radius(operands[1])));
    }
    if (is(*node.op, Primitive::sqrt) && terms.size() == 2)
      terms[1] = min(terms[1], sqrt(radius(operands[0])));
    return combined(terms);
  }

  Value radius_after(const Node& node, const Values& operands, Value result) {
    const Value a = operands.empty() ? Value() : operands[0];
    switch (primitive_of(*node.op)) {
      case Primitive::constant: {
        const Real& number = node.attributes.get<Real>("value");
        const double value = number.to_double();
        const bool fits =
            std::abs(std::remainder(std::scalbn(value, -std::ilogb(value)), 2 * model_.roundoff)) == 0;
        return value == 0 || !std::isfinite(value) || (number.is_double() && fits) ? Value()
                                                                                   : rounding(result, false);
      }
      case Primitive::dimension: return rounding(result, false);
      case Primitive::add:
      case Primitive::sub: return combined({radius(a), radius(operands[1]), rounding(result, false)});
      case Primitive::neg:
      case Primitive::abs:
      case Primitive::copysign: return radius(a);
      case Primitive::floor:
        if (!radius(a).exists()) return {};
        return unit_jump(result,
                         noted(floor(a - radius(a) * radii_allowed) < floor(a + radius(a) * radii_allowed)));
      case Primitive::maximum:
      case Primitive::minimum:
        return chosen(equal(a, result), a, operands[1], too_close(a, operands[1]), true);
      case Primitive::where: return chosen(a, operands[1], operands[2], doubts_[a.id()], false);
      case Primitive::convert:
        if (!is_float(a.dtype())) return unit_jump(result, doubts_[a.id()]);
        return combined(
            {radius(a).exists() ? convert(radius(a), result.dtype()) : Value(), narrowing(a, result)});
      case Primitive::stop_gradient: return node.attributes.get<bool>("cancels") ? Value() : radius(a);
      case Primitive::broadcast:
      case Primitive::reshape:
      case Primitive::amax: return moved(node, radius(a));
      case Primitive::sum: return of_sum(node, a, result);
      default: return through_partials(node, operands, result);
    }
  }

  // The graph asks for this rounding, so it is allowed once and not radii_allowed times.
  Value narrowing(Value from, Value result) const {
    const FloatFormat& format = format_of(result.dtype());
    if (model_.roundoff == 0 || format.digits >= format_of(from.dtype()).digits) return {};
    return (abs(result) * format.unit_roundoff + format.smallest_subnormal) / radii_allowed;
  }

  ErrorModel model_;
  std::unordered_map<ValueId, Value> radii_;
  std::unordered_map<ValueId, Value>
      doubts_;  // of masks: true where the mask might have come out the other way
};

}  // namespace

Graph radius_graph(const Catalogue& catalogue, const Graph& graph, const ErrorModel& model) {
  Propagation propagation(catalogue, graph, model);
  Values radii;
  for (const Value output : propagation.outputs) radii.push_back(propagation.radius_or_zero(output));
  return std::move(propagation.builder).finish(radii);
}

Graph undecided_graph(const Catalogue& catalogue, const Graph& graph, const ErrorModel& model) {
  Propagation propagation(catalogue, graph, model);
  Value any = full(propagation.builder, {DType::boolean, propagation.inputs[0].shape()}, 0);
  for (const Value doubt : propagation.decisions_in_doubt) any = any | doubt;
  return std::move(propagation.builder).finish({&any, 1});
}

Graph decisions_graph(const Catalogue& catalogue, const Graph& graph) {
  Builder builder(catalogue);
  const Values inputs = builder.inputs_like(graph);
  Values differences;
  replay(builder, graph, inputs, [&](const Node& node, const Values& operands) {
    switch (primitive_of(*node.op)) {
      case Primitive::lt:
      case Primitive::le:
      case Primitive::maximum:
      case Primitive::minimum:
        differences.push_back(broadcast(operands[0] - operands[1], inputs[0].shape()));
        break;
      case Primitive::abs: differences.push_back(broadcast(operands[0], inputs[0].shape())); break;
      default: break;
    }
    return builder.emit(*node.op, operands, node.attributes);
  });
  return std::move(builder).finish(differences);
}

Graph conditioning_graph(const Catalogue& catalogue, const Graph& graph) {
  Builder builder(catalogue);
  const Values inputs = builder.inputs_like(graph);
  Values sums;
  for (const Value output : replay(builder, graph, inputs)) {
    const Values slopes = gradients({output}, {full_like(output, 1)}, inputs);
    Value total = full(builder, {inputs.back().dtype(), output.shape()}, 0);
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (slopes[i].exists()) total = total + or_zero(abs(inputs[i] * slopes[i]));
    }
    sums.push_back(total);
  }
  return std::move(builder).finish(sums);
}

}  // namespace prim
