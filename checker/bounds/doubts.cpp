// The part of a Propagation that is about decisions.
#include "prim/checker/bounds/propagation.h"

#include "prim/primitives/axes.h"

namespace prim {

Value reached(const Propagation::Step& step, const Values& marks) {
  const Node& node = *step.node;
  const auto along = [&](Value mark, int64_t axis) {
    return mark.exists() ? broadcast(amax(mark, {axis}), step.result.shape()) : Value();
  };
  switch (primitive_of(*node.op)) {
    case Primitive::broadcast:
    case Primitive::reshape:
    case Primitive::transpose:
    case Primitive::slice:
    case Primitive::pad:
      return marks[0].exists() ? step.result.builder().emit(*node.op, marks, node.attributes)[0] : Value();
    case Primitive::sum:
    case Primitive::amax:
      return marks[0].exists() ? call(Primitive::amax, {marks[0]}, node.attributes) : Value();
    case Primitive::gather:
      return either(
          marks[0].exists() ? gather(marks[0], node.attributes.integer("dim"), step.operands[1]) : Value(),
          marks[1]);
    case Primitive::scatter_add:
      return either(marks[0], along(either(marks[1], marks[2]), node.attributes.integer("dim")));
    case Primitive::argsort:
    case Primitive::linear_scan:
    case Primitive::running_max: return along(either(marks[0], marks.back()), node.attributes.integer("dim"));
    case Primitive::matmul: return either(along(marks[0], -1), along(marks[1], -2));
    default: {
      Value any;
      for (const Value mark : marks) any = either(any, mark);
      return any;
    }
  }
}

Value Propagation::too_close(Value a, Value b) {
  if (!is_float(a.dtype())) return {};
  const Value spread = plus(radius(a), radius(b));
  const bool whole = whole_.contains(a.id()) && whole_.contains(b.id());
  // In a deep graph every input that has a gradient has a radius, so these are constants or masks.
  if (!spread.exists()) return model_.ties_undecided && !model_.deep && !whole ? equal(a, b) : Value();
  // Strictly inside, so that an infinite value is not in doubt for having an infinite radius.
  const Value close = abs(a - b) < spread * model_.allowed;

  return model_.ties_undecided && !whole ? close | equal(a, b) : close;
}

Value Propagation::crosses_integer(Value a) {
  if (!radius(a).exists() || quotients_.contains(a.id())) return {};
  return floor(a - radius(a) * model_.allowed) < floor(a + radius(a) * model_.allowed);
}

// The elements that might be the maximum, where there are several.
Value Propagation::contenders(const Step& maximum) {
  const Value x = maximum.operands[0];
  if (!radius(x).exists()) return {};
  const Value close =
      (maximum.result - x < (radius(x) + radius(maximum.result)) * model_.allowed) | equal(x, maximum.result);
  return close & (call(Primitive::sum, {convert(close, x.dtype())}, maximum.node->attributes) > 1);
}

// The doubt in x == other, which is how a graph finds the place of x's maximum.
Value Propagation::tied_for_maximum(Value x, Value other) {
  const auto found = maxima_.find(other.id());
  if (found == maxima_.end() || !steps[found->second].operands[0].is(x)) return {};
  return contenders(steps[found->second]);
}

// The places in a sorted line whose element is too close to a neighbour to be sure of.
Value Propagation::misordered(const Step& sort) {
  const Value x = sort.operands[0];
  if (!is_float(x.dtype()) || !radius(x).exists()) return {};
  const auto dim =
      static_cast<int64_t>(normalise_axis(sort.node->attributes.integer("dim"), x.shape().rank(), "argsort"));
  const Value sorted = gather(x, dim, sort.result);
  const Value reach = gather(radius(x), dim, sort.result) * model_.allowed;
  const Value near_earlier = (abs(sorted - shifted(sorted, dim, 1)) < reach + shifted(reach, dim, 1)) &
                             (iota(builder, sort.result.type(), dim) > 0);
  return near_earlier | shifted(near_earlier, dim, -1);
}

Value Propagation::noted(Value doubt) {
  if (doubt.exists()) decisions_in_doubt.push_back(doubt);
  return doubt;
}

Value Propagation::undecided_at(const Step& step) {
  const Values& operands = step.operands;
  switch (primitive_of(*step.node->op)) {
    case Primitive::lt:
    case Primitive::le:
    case Primitive::maximum:
    case Primitive::minimum: return too_close(operands[0], operands[1]);
    case Primitive::eq:
      return either(tied_for_maximum(operands[0], operands[1]), tied_for_maximum(operands[1], operands[0]));
    case Primitive::abs: return too_close(operands[0], full_like(operands[0], 0));
    case Primitive::floor: return crosses_integer(operands[0]);
    case Primitive::convert:
      return is_float(step.result.dtype()) || step.result.dtype() == DType::boolean
                 ? Value()
                 : crosses_integer(operands[0]);
    case Primitive::argsort: return misordered(step);
    case Primitive::amax: return reached(step, {contenders(step)});
    default: return {};
  }
}

Value Propagation::doubt_after(const Step& step) {
  Values arriving;
  for (const Value operand : step.operands) arriving.push_back(doubt(operand));
  return either(noted(undecided_at(step)), reached(step, arriving));
}

}  // namespace prim
