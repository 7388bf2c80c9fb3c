// Exporters spell out layer_norm, gelu and swish for opsets that lack them. As composites again, they get
// their fused kernels and their own derivatives, and can be kept.
#include <numbers>

#include "prim/formats/onnx/rules.h"

namespace prim::onnx {
namespace {

class Matcher {
 public:
  explicit Matcher(Evaluator& known) : known_(known) {}

  // (x - mean) / sqrt(mean((x - mean)^2) + eps)
  Value layer_norm(Value y) {
    const Values quotient = operands(y, "div"), difference = operands(at(quotient, 0), "sub");
    const Values total = operands(at(operands(unbroadcast(at(quotient, 1)), "sqrt"), 0), "add");
    if (difference.empty() || total.empty()) return {};
    const Value x = difference[0];
    const auto eps = known_.constant(total[1]);
    if (!eps || !(*eps >= 0) || !row_mean_of(unbroadcast(difference[1])).is(x) ||
        !at(operands(row_mean_of(total[0]), "square"), 0).is(quotient[0]))
      return {};
    return call("layer_norm", {x}, {{"eps", *eps}});
  }

  // layer_norm times a weight, or that plus a bias.
  Value affine(Value y, std::string_view op, size_t so_far) {
    const Values in = operands(y, op);
    for (size_t i = 0; i < in.size(); ++i) {
      Values inner = operands(in[i], "layer_norm");
      const Value vector = unbroadcast(in[1 - i]);
      if (inner.size() != so_far || vector.shape() != Shape{dims_of(y).back()}) continue;
      const Attributes attributes = known_.producer(in[i])->attributes;
      if (!attributes.get<Axes>("normalized_shape").empty()) continue;
      inner.push_back(vector);
      return applied("layer_norm", inner, attributes)[0];
    }
    return {};
  }

  // x * 0.5 * (1 + f), in any order.
  Value gelu(Value y) {
    const Values outer = operands(y, "mul");
    for (size_t i = 0; i < outer.size(); ++i) {
      Values factors = operands(outer[i], "mul");
      factors.push_back(outer[1 - i]);
      for (size_t half = 0; factors.size() == 3 && half < 3; ++half) {
        if (!is_number(factors[half], 0.5)) continue;
        for (const size_t step : {1, 2}) {
          const Value x = factors[(half + step) % 3], f = beside(factors[(half + 3 - step) % 3], "add", 1);
          if (is_erf_form(f, x)) return call("gelu", {x});
          if (is_tanh_form(f, x)) return call("gelu", {x}, {{"approximate", "tanh"}});
        }
      }
    }
    return {};
  }

  Value swish(Value y) {
    const Values in = operands(y, "mul");
    for (size_t i = 0; i < in.size(); ++i) {
      if (at(operands(in[i], "sigmoid"), 0).is(in[1 - i])) return call("swish", {in[1 - i]});
    }
    return {};
  }

 private:
  static Value at(const Values& values, size_t i) { return i < values.size() ? values[i] : Value(); }

  // Of the node that makes the value, if it is this op.
  Values operands(Value y, std::string_view op) {
    const Node* node = y.exists() ? known_.producer(y) : nullptr;
    return node != nullptr && node->op->name == op ? y.builder().values(node->operands) : Values();
  }

  Value unbroadcast(Value y) {
    const Value source = at(operands(y, "broadcast"), 0);
    return source.exists() ? source : y;
  }

  // To the last bit of its dtype, so that no model is changed by more than a rounding.
  bool is_number(Value x, double number) {
    const auto constant = known_.constant(x);
    return constant && std::abs(*constant - round_to(x.dtype(), number)) <= ulp(x.dtype(), number);
  }

  // The other operand, if y is this op of a number and something else.
  Value beside(Value y, std::string_view op, double number) {
    const Values in = operands(y, op);
    if (in.empty()) return {};
    return is_number(in[1], number) ? in[0] : op != "div" && is_number(in[0], number) ? in[1] : Value();
  }

  Value row_mean_of(Value y) {
    const Value x = at(operands(y, "mean"), 0);
    return x.exists() && rank_of(y) == rank_of(x) &&
                   known_.producer(y)->attributes.get<Axes>("dim") == Axes{rank_of(x) - 1}
               ? x
               : Value();
  }

  bool is_erf_form(Value f, Value x) {
    const Value scaled = at(operands(f, "erf"), 0);
    return beside(scaled, "div", std::numbers::sqrt2).is(x) ||
           beside(scaled, "mul", std::numbers::sqrt2 / 2).is(x);
  }

  bool is_tanh_form(Value f, Value x) {
    const Values terms =
        operands(beside(at(operands(f, "tanh"), 0), "mul", std::sqrt(2 / std::numbers::pi)), "add");
    const Values cube = operands(beside(at(terms, 1), "mul", 0.044715), "mul");
    return at(terms, 0).is(x) && at(cube, 1).is(x) && at(operands(at(cube, 0), "square"), 0).is(x);
  }

  Evaluator& known_;
};

}  // namespace

Value recognised(Evaluator& known, Value y) {
  if (!is_float(y.dtype()) || rank_of(y) == 0) return y;
  Matcher match(known);
  for (const Value found : {match.layer_norm(y), match.affine(y, "mul", 1), match.affine(y, "add", 2),
                            match.gelu(y), match.swish(y)}) {
    if (found.exists() && found.type() == y.type()) return found;
  }
  return y;
}

}  // namespace prim::onnx
