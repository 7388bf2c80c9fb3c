// The part of a Propagation that is about radii.
#include "prim/checker/bounds/propagation.h"

#include <algorithm>
#include <cmath>

#include "prim/primitives/axes.h"

namespace prim {

Propagation::Propagation(const Catalogue& catalogue, const Graph& graph, const ErrorModel& model)
    : builder(catalogue), inputs(builder.inputs_like(graph)), model_(model) {
  Values stands_for(graph.types.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    stands_for[graph.inputs[i]] = inputs[i];
    if (model.jumps && !model.deep) given_.insert(inputs[i].id());
    if (model.input_roundoff > 0 && is_float(inputs[i].dtype()) &&
        std::ranges::count(model.exact_inputs, i) == 0)
      radii_[inputs[i].id()] = abs(inputs[i]) * model.input_roundoff;
  }
  auto origin = graph.origins.begin();
  outputs = replay(builder, graph, inputs, [&](const Node& node, const Values& operands) {
    const Value result = stands_for[node.results[0]] = builder.emit(*node.op, operands, node.attributes)[0];
    const Step& step = steps.emplace_back(&node, operands, result);
    if (is(*node.op, Primitive::div) && whole_.contains(operands[0].id()) &&
        whole_.contains(operands[1].id()))
      quotients_.insert(result.id());
    if (only_moves_given(step)) given_.insert(result.id());
    if ((model.deep || model.jumps) && computes_whole_numbers(step)) {
      whole_.insert(result.id());
      const bool is_read = is(*node.op, Primitive::constant) || is(*node.op, Primitive::broadcast);
      radii_[result.id()] =
          is_read && result.dtype() != DType::f64 ? radius_after(step) : whole_rounding(result);
    } else if (is_float(result.dtype())) {
      radii_[result.id()] = radius_after(step);
    } else if (!is_decided_exactly(step)) {
      doubts_[result.id()] = doubt_after(step);
    }
    if ((model.deep || (model.jumps && !given_.contains(result.id()))) && is(*node.op, Primitive::amax))
      maxima_[result.id()] = steps.size() - 1;
    if ((is(*node.op, Primitive::broadcast) || is(*node.op, Primitive::reshape)) &&
        maxima_.contains(operands[0].id()))
      maxima_[result.id()] = maxima_[operands[0].id()];
    add_declared(*node.op, result);
    if (origin != graph.origins.end() && origin->last == steps.size()) {
      const Node& composite = (origin++)->composite;
      for (const ValueId id : composite.results) add_declared(*composite.op, stands_for[id]);
      Values arguments;
      for (const ValueId id : composite.operands) arguments.push_back(stands_for[id]);
      for (const ValueId id : composite.results) add_floor(*composite.op, arguments, stands_for[id]);
    }
    return Values{result};
  });
}

void Propagation::add_declared(const Op& op, Value result) {
  const double ulps =
      model_.declared_ulps && is_float(result.dtype()) ? model_.declared_ulps(op, result.dtype()) : 0;
  if (ulps <= 0) return;
  const FloatFormat& format = format_of(result.dtype());
  radii_[result.id()] =
      plus(radius(result), (abs(result) * (2 * format.unit_roundoff) + format.smallest_subnormal) * ulps);
}

// The ops that are not listed are derivatives, and take the cotangent last.
void Propagation::add_floor(const Op& composite, const Values& operands, Value result) {
  if (model_.activation_floor == 0 || composite.form != Form::elementwise || !is_float(result.dtype()) ||
      (composite.listed && composite.contract.floor != Floor::activation))
    return;
  Value floor = full_like(result, model_.activation_floor);
  for (size_t i = 1; i < operands.size(); ++i) {
    if (!is_float(operands[i].dtype())) continue;
    const bool is_cotangent = !composite.listed && i + 1 == operands.size();
    floor = floor * (is_cotangent ? abs(operands[i]) : max(abs(operands[i]), 1));
  }
  radii_[result.id()] = plus(radius(result), floor);
}

Value Propagation::combined(const Values& terms) const {
  Values present = terms;
  std::erase_if(present, [](Value term) { return !term.exists(); });
  if (present.size() < 2) return present.empty() ? Value() : present[0];
  Value total;
  for (const Value term : present) total = plus(total, model_.quadrature ? square(term) : term);
  return model_.quadrature ? sqrt(total) : total;
}

Value Propagation::rounding(Value result, bool underflows) const {
  const Value relative = model_.roundoff > 0 ? abs(result) * model_.roundoff : Value();
  return underflows && model_.underflow > 0 ? plus(relative, full_like(result, model_.underflow)) : relative;
}

// The graph asks for this rounding, so it is allowed once and not many times.
Value Propagation::narrowing(Value from, Value result) const {
  const FloatFormat& format = format_of(result.dtype());
  if (model_.roundoff == 0 || format.digits >= format_of(from.dtype()).digits) return {};
  return (abs(result) * format.unit_roundoff + format.smallest_subnormal) / model_.allowed;
}

// Nor is a jump multiplied. Among squares it would swallow the errors beside it, and needs room for them.
Value Propagation::jump(Value size) const { return size * ((model_.quadrature ? 3 : 1) / model_.allowed); }

Value Propagation::unit_jump(Value result, Value doubt) const {
  return model_.jumps && doubt.exists() ? where(doubt, jump(full_like(result, 1)), 0) : Value();
}

// What lies beside the first operand, taken through the same op.
Value Propagation::moved(const Step& step, Value beside) {
  if (!beside.exists()) return {};
  Values operands = step.operands;
  operands[0] = beside;
  return builder.emit(*step.node->op, operands, step.node->attributes)[0];
}

// The radius of a choice between a and b that, where `doubt` holds, might have gone the other way.
Value Propagation::chosen(Value picks_a, Value a, Value b, Value doubt, bool continuous) {
  const bool in_doubt = model_.jumps && doubt.exists();
  if (!radius(a).exists() && !radius(b).exists() && (!in_doubt || continuous)) return {};
  const Value picked = where(picks_a, radius_or_zero(a), radius_or_zero(b));
  if (!in_doubt) return picked;
  const Value larger = max(radius_or_zero(a), radius_or_zero(b));
  return where(doubt, continuous ? larger : larger + jump(or_zero(abs(a - b))), picked);
}

// The radius of `total`, which add_up makes of n terms with the radii `carried`.
Value Propagation::summed(Value total, Value n, Value terms, Value carried,
                          const std::function<Value(Value)>& add_up) {
  if (model_.quadrature) {
    return combined({carried.exists() ? sqrt(add_up(square(carried))) : Value(),
                     sqrt(n * (add_up(square(terms)) + square(total))) * model_.sum_roundoff,
                     rounding(total, false)});
  }
  // In any order a sum errs by under n u sum|term|; this, times radii_allowed, is twice that. A total may
  // also be rounded more coarsely than the additions were.
  return combined({carried.exists() ? add_up(carried) : Value(),
                   add_up(abs(terms)) * ((1 + n / 8) * model_.sum_roundoff),
                   model_.roundoff > model_.sum_roundoff ? rounding(total, false) : Value()});
}

Value Propagation::of_sum(const Step& step) {
  const Value terms = step.operands[0];
  std::vector<Dim> counted;
  for (const int64_t axis : step.node->attributes.get<std::vector<int64_t>>("dim"))
    counted.push_back(terms.shape()[axis]);
  return summed(step.result, count_like(step.result, Shape(std::move(counted))), terms, radius(terms),
                [&](Value x) { return moved(step, x); });
}

Value Propagation::of_scatter(const Step& step) {
  const Value start = step.operands[0];
  const Value source = step.operands[2];
  const auto add_up = [&](Value x) {
    return scatter_add(full_like(start, 0), step.node->attributes.integer("dim"), step.operands[1], x);
  };
  const Value n = add_up(full_like(source, 1));
  const Value additions = model_.quadrature ? sqrt(n) : n;
  return combined({radius(start), summed(step.result, n, source, radius(source), add_up),
                   abs(start) * additions * model_.sum_roundoff});
}

// Element i is a sum of i + 1 terms, each times up to i factors, which a parallel scan may group in any way.
Value Propagation::of_scan(const Step& step) {
  const Value factor = step.operands[0];
  const Value term = step.operands[1];
  const int64_t dim = step.node->attributes.integer("dim");
  const auto carried_on = [&](Value x) { return linear_scan(abs(factor), x, dim); };
  const Value place = iota(builder, term.type(), dim);
  const Value size = carried_on(abs(term));
  Value fresh = radius(term);
  if (radius(factor).exists()) {
    const Value before = shifted(size, normalise_axis(dim, term.shape().rank(), "linear_scan"), 1);
    fresh = plus(fresh, or_zero(radius(factor) * before));
  }
  fresh = plus(fresh, full_like(term, model_.underflow));
  return combined({carried_on(fresh), size * ((1 + place / 4) * model_.sum_roundoff),
                   model_.roundoff > model_.sum_roundoff ? rounding(step.result, false) : Value()});
}

// As for a sum of products. All that scales with |a| |b| is folded into a's radius, so that two products do.
Value Propagation::of_product(const Step& step) {
  const Value a = step.operands[0];
  const Value b = step.operands[1];
  const Shape depth{a.shape()[a.shape().rank() - 1]};
  const Value n = count_like(a, depth);
  const auto size = [&](Value x) { return model_.quadrature ? square(x) : abs(x); };
  const auto error = [&](Value x) {
    return radius(x).exists() && model_.quadrature ? square(radius(x)) : radius(x);
  };
  const double u = model_.sum_roundoff;
  // The operands may be cut rather than rounded. That is allowed once, or in quadrature eight times.
  const double cut = model_.matmul_roundoff * (model_.quadrature ? 8 : 4) / model_.allowed;
  // Where results are rounded more coarsely than sums, an operand may be so too, once scaled; and a product
  // may be regrouped through a rounded result, as attention's backward is through its output.
  const double stored = model_.roundoff > u ? model_.roundoff : 0;
  const Value relative = model_.quadrature ? (n + 1) * (u * u) + (cut * cut + stored * stored)
                                           : (2 + n / 8) * u + (cut + stored);
  const Value through = plus(matmul(plus(error(a), size(a) * relative), plus(size(b), error(b))),
                             error(b).exists() ? matmul(size(a), error(b)) : Value());
  const Value terms = count_like(step.result, depth);
  if (!model_.quadrature) return through + plus(rounding(step.result), terms * model_.underflow);
  return combined({sqrt(through + terms * square(step.result * u)), rounding(step.result)});
}

// An index that is in doubt might have fetched or sent anything.
Value Propagation::unless_misplaced(const Step& step, Value radius) {
  Values marks(step.operands.size());
  marks[1] = doubt(step.operands[1]);
  if (!model_.jumps || !marks[1].exists()) return radius;
  return where(reached(step, marks), HUGE_VAL, radius.exists() ? radius : full_like(step.result, 0));
}

// In a flat tail the slope says nothing of an error that is large enough to leave it, and a divisor whose
// error reaches its size might have been 0. Only the tails are followed: exp above 0 is not stable anyway.
Value Propagation::beyond_first_order(const Step& step) {
  const Value x = step.operands.back();
  const bool coarse = model_.allowed < radii_allowed;
  if (!model_.deep || !radius(x).exists() || (model_.quadrature && !coarse)) return {};
  const Value reach = radius(x) * model_.allowed;
  const auto change_at = [&](Value there) {
    return or_zero(abs(moved(step, there) - step.result)) / model_.allowed;
  };
  switch (primitive_of(*step.node->op)) {
    case Primitive::exp:
    case Primitive::expm1: return change_at(min(x + reach, max(x, 0)));
    case Primitive::erf:
    case Primitive::erfc: return change_at(copysign(max(abs(x) - reach, 0), x));
    case Primitive::div:
      return coarse && !model_.quadrature ? where(abs(x) < reach, full_like(x, HUGE_VAL), 0) : Value();
    default: return {};
  }
}

Value Propagation::through_partials(const Step& step) {
  const auto& [node, operands, result] = step;
  Values terms{rounding(result)};
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!radius(operands[i]).exists()) continue;
    Values arguments{radius(operands[i])};
    arguments.insert(arguments.end(), operands.begin(), operands.end());
    arguments.push_back(result);
    terms.push_back(or_zero(abs(node->op->partials.at(i).times(arguments, node->attributes)[0])));
  }
  // First order is not enough where the slope is 0 or infinite.
  if (is(*node->op, Primitive::mul) && terms.size() == 3) {
    terms.push_back(or_zero(radius(operands[0]) * radius(operands[1])));
  }
  if (is(*node->op, Primitive::sqrt) && terms.size() == 2)
    terms[1] = min(terms[1], sqrt(radius(operands[0])));
  if (const Value further = beyond_first_order(step); further.exists())
    terms.back() = max(terms.back(), further);
  return combined(terms);
}

// Whether each element of the result is an input's or a constant's, up to its sign.
bool Propagation::only_moves_given(const Step& step) {
  using enum Primitive;
  if (given_.empty() || !is_float(step.result.dtype())) return false;
  const Primitive primitive = primitive_of(*step.node->op);
  if (primitive == constant) return !radius_after(step).exists();
  constexpr std::array exact{neg,     abs,       maximum, minimum, where,  stop_gradient, broadcast,
                             reshape, transpose, slice,   pad,     gather, running_max,   amax};
  return std::ranges::count(exact, primitive) != 0 && std::ranges::all_of(step.operands, [&](Value x) {
           return is_float(x.dtype()) ? given_.contains(x.id()) : !doubt(x).exists();
         });
}

// No rounding comes before a comparison of the inputs themselves, so the indices that a sort or a search
// gives must be exact. In a gradient a comparison may be a kink, where either side will do.
bool Propagation::is_decided_exactly(const Step& step) const {
  const Op& op = *step.node->op;
  const bool compares = is(op, Primitive::lt) || is(op, Primitive::le);
  return (is(op, Primitive::argsort) || (compares && !model_.ties_undecided)) &&
         std::ranges::all_of(step.operands, [&](Value x) { return given_.contains(x.id()); });
}

// Whether the step makes whole numbers, as floats, of whole numbers that are not in doubt.
bool Propagation::computes_whole_numbers(const Step& step) {
  using enum Primitive;
  const Op& op = *step.node->op;
  if (!is_float(step.result.dtype())) return false;
  if (is(op, constant)) {
    const Real& number = step.node->attributes.get<Real>("value");
    return number.is_double() && std::abs(number.to_double()) < 0x1p53 &&
           number.to_double() == std::trunc(number.to_double());
  }
  if (is(op, floor) && quotients_.contains(step.operands[0].id())) return true;
  const auto is_whole = [&](Value x) {
    return is_float(x.dtype()) ? whole_.contains(x.id()) : !doubt(x).exists();
  };
  constexpr std::array closed{dimension,     iota,        add,     sub,       mul,         neg,
                              abs,           floor,       maximum, minimum,   where,       convert,
                              stop_gradient, broadcast,   reshape, transpose, slice,       pad,
                              gather,        scatter_add, sum,     amax,      linear_scan, running_max};
  return std::ranges::count(closed, primitive_of(op)) != 0 && std::ranges::all_of(step.operands, is_whole);
}

// Whole numbers are exact as far as the digits go, and f64 has enough for any index.
Value Propagation::whole_rounding(Value result) const {
  if (model_.roundoff == 0 || result.dtype() == DType::f64) return {};
  return where(abs(result) * model_.roundoff > 1, rounding(result, false), 0);
}

Value Propagation::radius_after(const Step& step) {
  const auto& [node, operands, result] = step;
  const Value a = operands.empty() ? Value() : operands[0];
  switch (primitive_of(*node->op)) {
    case Primitive::constant: {
      const Real& number = node->attributes.get<Real>("value");
      const double value = number.to_double();
      const bool fits =
          std::abs(std::remainder(std::scalbn(value, -std::ilogb(value)), 2 * model_.roundoff)) == 0;
      return value == 0 || !std::isfinite(value) || (number.is_double() && fits) ? Value()
                                                                                 : rounding(result, false);
    }
    case Primitive::dimension: return rounding(result, false);
    case Primitive::iota: return whole_rounding(result);
    case Primitive::add:
    case Primitive::sub: return combined({radius(a), radius(operands[1]), rounding(result, false)});
    case Primitive::neg:
    case Primitive::abs:
    case Primitive::copysign: return radius(a);
    case Primitive::floor: return unit_jump(result, noted(crosses_integer(a)));
    case Primitive::maximum:
    case Primitive::minimum: return chosen(equal(a, result), a, operands[1], too_close(a, operands[1]), true);
    case Primitive::where: return chosen(a, operands[1], operands[2], doubt(a), false);
    case Primitive::convert:
      if (!is_float(a.dtype())) return unit_jump(result, doubt(a));
      return combined(
          {radius(a).exists() ? convert(radius(a), result.dtype()) : Value(), narrowing(a, result)});
    case Primitive::stop_gradient: return node->attributes.get<bool>("cancels") ? Value() : radius(a);
    case Primitive::broadcast:
    case Primitive::reshape:
    case Primitive::transpose:
    case Primitive::slice:
    case Primitive::pad: return moved(step, radius(a));
    // What is masked out has an infinite radius, and no bearing on the maximum.
    case Primitive::running_max:
    case Primitive::amax:
      return radius(a).exists() ? moved(step, where(equal(a, -HUGE_VAL), 0, radius(a))) : Value();
    case Primitive::gather: return unless_misplaced(step, moved(step, radius(a)));
    case Primitive::scatter_add: return unless_misplaced(step, of_scatter(step));
    case Primitive::linear_scan: return of_scan(step);
    case Primitive::sum: return of_sum(step);
    case Primitive::matmul: return of_product(step);
    default: return through_partials(step);
  }
}

}  // namespace prim
