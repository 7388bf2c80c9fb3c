#include "prim/backends/compiler/translate.h"

#include "prim/backends/compiler/fusion.h"
#include "prim/primitives/primitive.h"

namespace prim::compiler {
namespace {

std::optional<Opcode> plain_opcode(Primitive primitive) {
  switch (primitive) {
    case Primitive::add: return Opcode::add;
    case Primitive::sub: return Opcode::sub;
    case Primitive::mul: return Opcode::mul;
    case Primitive::neg: return Opcode::neg;
    case Primitive::abs: return Opcode::abs;
    case Primitive::lt: return Opcode::lt;
    case Primitive::le: return Opcode::le;
    case Primitive::eq: return Opcode::eq;
    default: return std::nullopt;
  }
}

bool is_extreme(const Op& op) { return is(op, Primitive::maximum) || is(op, Primitive::minimum); }

// The library keeps the conversions that saturate, and those to 16 bits that a stop in f32 would round twice.
bool can_convert(DType from, DType to) {
  if (is_float(from) && !is_float(to)) return to == DType::boolean;
  return compute_type(to) == to || from == DType::f32 || size_of(from) <= 2;
}

class Translator {
 public:
  Translator(const Node& fusion, const Dialect& dialect)
      : region_(*fusion.regions[0]),
        domain_(fusion.attributes.get<Shape>("domain")),
        split_(fusion.attributes.integer("split")),
        dialect_(dialect),
        values_(region_.types.size(), none),
        inexact_(region_.types.size(), false),
        sums_rows_(region_.types.size(), false),
        rounds_to_whole_(std::ranges::any_of(region_.nodes, [](const Node& node) {
          return is(*node.op, Primitive::floor) || is(*node.op, Primitive::fmod);
        })) {}

  Program run() && {
    for (const ValueId input : region_.inputs) {
      const Port port = port_for(input);
      const Id loaded = code_.load(port.stored, std::ssize(program_.ports),
                                   port.kind == Port::per_row ? Level::row : Level::element);
      values_[input] = code_.convert(loaded, region_.types[input].dtype);
      program_.ports.push_back(port);
    }
    program_.outer_rank = std::max<size_t>(split_, 1);
    program_.input_count = program_.ports.size();
    for (const Node& node : region_.nodes) values_[node.results[0]] = translate(node);
    for (const ValueId output : region_.outputs) {
      Port port = port_for(output);
      port.value = code_.convert(values_[output], port.stored);
      program_.is_map &= port.kind == Port::per_element;
      program_.ports.push_back(port);
    }
    return std::move(program_);
  }

 private:
  Port port_for(ValueId id) const {
    const auto& [dtype, shape] = region_.types[id];
    const bool per_row = shape != domain_ && is_per_row(shape, domain_, split_);
    return {dtype == DType::boolean ? DType::u8 : dtype, sums_rows_[id] ? Port::column_sum
                                                         : per_row      ? Port::per_row
                                                                        : Port::per_element};
  }

  Id translate(const Node& node) {
    const ValueId result = node.results[0];
    const DType dtype = region_.types[result].dtype;
    std::vector<Id> in;
    for (const ValueId operand : node.operands) {
      in.push_back(values_[operand]);
      if (inexact_[operand]) inexact_[result] = true;
    }
    program_.is_map &= !is(*node.op, Primitive::sum) && !is(*node.op, Primitive::amax);
    switch (primitive_of(*node.op)) {
      case Primitive::constant: return constant(node, dtype);
      case Primitive::dimension: return dimension(node, dtype);
      case Primitive::stop_gradient: inexact_[result] = true; return in[0];
      case Primitive::broadcast: return in[0];
      case Primitive::convert: return code_.convert(in[0], dtype);
      case Primitive::where: return code_.apply(Opcode::select, in[0], in[1], in[2]);
      case Primitive::amax: return code_.row_maximum(in[0]);
      case Primitive::sum:
        inexact_[result] = true;
        sums_rows_[result] = node.attributes.get<std::vector<int64_t>>("dim")[0] == 0;
        return sums_rows_[result] ? in[0] : code_.apply(Opcode::sum, in[0]);
      default:
        for (Id& x : in) x = code_.convert(x, compute_type(code_[x].type));
        return code_.convert(arithmetic(node, in), dtype);
    }
  }

  // The few numbers that make instructions needless are in the code.
  Id constant(const Node& node, DType dtype) {
    const double value = node.attributes.get<Real>("value").to_double();
    if (value == 0 || std::abs(value) == 1 || !std::isfinite(value))
      return code_.convert(code_.literal(compute_type(dtype), value), dtype);
    // Equal constants of different shapes are one.
    const auto same = std::ranges::find_if(program_.parameters, [&](const Node* other) {
      return other->op == node.op && region_.types[other->results[0]].dtype == dtype &&
             other->attributes.get<Real>("value") == node.attributes.get<Real>("value");
    });
    const int64_t index = same - program_.parameters.begin();
    if (same == program_.parameters.end()) program_.parameters.push_back(&node);
    return code_.convert(code_.parameter(compute_type(dtype), index, value < 0), dtype);
  }

  Id dimension(const Node& node, DType dtype) {
    program_.parameters.push_back(&node);
    const Id count = code_.parameter(DType::i64, std::ssize(program_.parameters) - 1, false);
    return code_.convert(count, dtype);
  }

  Id arithmetic(const Node& node, std::span<const Id> in) {
    const Primitive primitive = primitive_of(*node.op);
    const Id a = in[0], b = in.size() > 1 ? in[1] : none;
    if (const auto opcode = plain_opcode(primitive)) return code_.apply(*opcode, a, b);
    if (is_extreme(*node.op)) {
      const bool larger = primitive == Primitive::maximum;
      if (!is_float(code_[a].type)) return code_.apply(larger ? Opcode::at_least : Opcode::at_most, a, b);
      if (code_.is_number(b)) return bounded(a, b, larger);
      if (code_.is_number(a)) return bounded(b, a, larger);
    }
    if (primitive == Primitive::div) return quotient(a, b, inexact_[node.operands[1]]);
    const Range range = code_[a].range;
    if (primitive == Primitive::log1p && dialect_.fma && !std::signbit(range.low) && range.high <= 1)
      return code_.within(record(code_, dialect_, Special::log1p_of_fraction, a), {-0.0, 1});
    if (primitive == Primitive::pow && dialect_.fma && is_two(a))
      return record(code_, dialect_, Special::power_of_two, b);

    const std::optional<Recording> recording = record(code_, dialect_, *node.op, node.attributes, in);
    Id result = recording ? recording->result : none;
    if (!recording || recording->unusual != none) {
      program_.calls.emplace_back(&node, code_[a].type);
      result =
          code_.call(std::ssize(program_.calls) - 1, a, b, recording ? recording->unusual : none, result);
    }
    if (primitive == Primitive::exp) code_.within(result, {0, range.high <= 0 ? 1 : HUGE_VAL});
    return result;
  }

  bool is_two(Id id) const {
    if (code_[id].opcode != Opcode::parameter) return false;
    const auto* value = std::get_if<Real>(program_.parameters[code_[id].immediate]->attributes.find("value"));
    return value != nullptr && *value == Real(2);
  }

  // Against a number one instruction does, unless the number is the zero that must win a tie.
  Id bounded(Id x, Id bound, bool larger) {
    if (!code_.is_literal(bound, larger ? 0.0 : -0.0))
      return code_.apply(larger ? Opcode::at_least : Opcode::at_most, x, bound);
    const Id beyond = larger ? code_.apply(Opcode::le, x, bound) : code_.apply(Opcode::le, bound, x);
    return code_.within(code_.apply(Opcode::select, beyond, bound, x),
                        larger ? Range{0} : Range{.high = -0.0});
  }

  // A row is multiplied by the reciprocal of a sum, whose last bits depend on the order of its terms in any
  // case, or of a scale that cancels. A power of 2 keeps the reciprocal normal.
  Id quotient(Id a, Id b, bool inexact) {
    if (!inexact || rounds_to_whole_ || code_[b].level != Level::row || code_[a].level != Level::element)
      return code_.apply(Opcode::div, a, b);
    const DType type = code_[b].type;
    const auto number = [&](double value) { return code_.literal(type, value); };
    const double least = format_of(type).smallest_normal;
    const Id size = code_.apply(Opcode::abs, b);
    const Id unit = code_.apply(Opcode::select, code_.apply(Opcode::lt, size, number(least)), number(0x1p64),
                                code_.apply(Opcode::select, code_.apply(Opcode::lt, number(1 / least), size),
                                            number(0.25), number(1)));
    const Id reciprocal = code_.apply(Opcode::div, number(1), code_.apply(Opcode::mul, b, unit));
    return code_.apply(Opcode::mul, code_.apply(Opcode::mul, a, unit), reciprocal);
  }

  const Graph& region_;
  const Shape& domain_;
  size_t split_;
  const Dialect& dialect_;
  Program program_;
  Code& code_ = program_.code;
  std::vector<Id> values_;  // these three are by the region's value
  std::vector<bool> inexact_;
  std::vector<bool> sums_rows_;
  bool rounds_to_whole_;
};

}  // namespace

bool can_translate(const Graph& graph, const Node& node, const Dialect& dialect) {
  const Op& op = *node.op;
  if (op.form != Form::elementwise && !is(op, Primitive::convert) && !is(op, Primitive::stop_gradient))
    return false;
  const DType from = graph.types[node.operands.back()].dtype, to = graph.types[node.results[0]].dtype;
  if (!dialect.f16 && (from == DType::f16 || to == DType::f16)) return false;
  if (is(op, Primitive::convert)) return can_convert(from, to);
  if (is(op, Primitive::where) || is(op, Primitive::stop_gradient)) return true;
  if (from == DType::boolean) return is(op, Primitive::eq);
  if (plain_opcode(primitive_of(op)) || is_extreme(op)) return true;
  if (!is_float(from) || !dialect.cuda) return is_float(from);
  Code scratch;
  const Id x = scratch.load(compute_type(from), 0, Level::element);
  return record(scratch, dialect, op, node.attributes, std::array{x, x}).has_value();
}

Program translate(const Node& fusion, const Dialect& dialect) { return Translator(fusion, dialect).run(); }

}  // namespace prim::compiler
