// The elementwise composites whose result is a mask. They take any dtype.
#include "prim/composite_rules/elementwise.h"

namespace prim {
namespace {

constexpr auto truth_note = "Any number but 0 is true, and so is NaN.";

// `op` with its inputs, and all that predicates have in common.
Op predicate(std::initializer_list<const char*> inputs, Op op) {
  op.inputs.clear();
  for (const char* name : inputs) op.inputs.push_back({.name = name, .differentiable = false});
  op.contract.exact_inputs = true;
  op.infer = [](const Instance& node) {
    return std::vector{TensorType{DType::boolean, node.operands[0].shape}};
  };
  return with_integers(std::move(op));
}

Value truth(Value x) { return convert(x, DType::boolean); }

// For a test that only floats need: it is given every integer as an f32, which keeps its sign and is finite.
Value as_float(Value x) { return is_float(x.dtype()) ? x : convert(x, DType::f32); }

Value is_close(Value a, Value b, const Attributes& attributes) {
  if (!is_float(a.dtype())) {
    a = convert(a, DType::f64);
    b = convert(b, DType::f64);
  }
  const Value within = abs(a - b) <= attributes.number("atol") + attributes.number("rtol") * abs(b);
  const Value close = equal(a, b) | (within & is_finite(a) & is_finite(b));
  return attributes.get<bool>("equal_nan") ? close | (is_nan(a) & is_nan(b)) : close;
}

void declare_comparisons(Catalogue& ops) {
  ops.add(predicate({"a", "b"}, {.name = "gt",
                                 .aliases = {"greater", "greater_than"},
                                 .summary = "a > b",
                                 .rule = [](Value a, Value b) { return a > b; }}));
  ops.add(predicate({"a", "b"}, {.name = "ge",
                                 .aliases = {"greater_equal"},
                                 .summary = "a >= b",
                                 .rule = [](Value a, Value b) { return a >= b; }}));
  ops.add(predicate({"a", "b"}, {.name = "ne",
                                 .aliases = {"not_equal"},
                                 .summary = "a != b",
                                 .notes = "True if either is NaN.",
                                 .rule = [](Value a, Value b) { return !equal(a, b); }}));
  ops.add(predicate(
      {"a", "b"}, {.name = "isclose",
                   .summary = "|a - b| <= atol + rtol * |b|",
                   .notes = "An infinity is close only to itself, and NaN to NaN only with equal_nan.",
                   .attributes = {{"rtol", 1e-5, {0.3}}, {"atol", 1e-8, {0.5}}, {"equal_nan", false, {true}}},
                   .validate =
                       [](const Attributes& a) {
                         require_not_negative("isclose", a, "rtol");
                         require_not_negative("isclose", a, "atol");
                       },
                   .rule = is_close}));
}

void declare_logic(Catalogue& ops) {
  ops.add(predicate({"a", "b"}, {.name = "logical_and",
                                 .summary = "a and b",
                                 .notes = truth_note,
                                 .rule = [](Value a, Value b) { return truth(a) & truth(b); }}));
  ops.add(predicate({"a", "b"}, {.name = "logical_or",
                                 .summary = "a or b",
                                 .notes = truth_note,
                                 .rule = [](Value a, Value b) { return truth(a) | truth(b); }}));
  ops.add(
      predicate({"a", "b"}, {.name = "logical_xor",
                             .summary = "a or b, but not both",
                             .notes = truth_note,
                             .rule = [](Value a, Value b) { return where(truth(a), !truth(b), truth(b)); }}));
  ops.add(
      predicate({"x"}, {.name = "logical_not", .summary = "not x", .notes = truth_note, .rule = [](Value x) {
                          return !truth(x);
                        }}));
}

void declare_classes(Catalogue& ops) {
  ops.add(predicate({"x"}, {.name = "isnan", .summary = "whether x is NaN", .rule = [](Value x) {
                              return is_nan(as_float(x));
                            }}));
  ops.add(predicate({"x"}, {.name = "isinf", .summary = "whether x is inf or -inf", .rule = [](Value x) {
                              return is_infinite(as_float(x));
                            }}));
  ops.add(predicate({"x"}, {.name = "isfinite",
                            .summary = "whether x is neither infinite nor NaN",
                            .rule = [](Value x) { return is_finite(as_float(x)); }}));
  ops.add(predicate({"x"}, {.name = "signbit",
                            .summary = "whether x has its sign bit set",
                            .notes = "True of -0.",
                            .rule = [](Value x) { return copysign(1, as_float(x)) < 0; }}));
}

}  // namespace

void declare_predicates(Catalogue& ops) {
  declare_comparisons(ops);
  declare_logic(ops);
  declare_classes(ops);
}

}  // namespace prim
