#include "prim/formats/onnx/known.h"

#include <cmath>
#include <cstring>

#include "prim/composite_rules/decompose.h"
#include "prim/formats/onnx/sizes.h"
#include "prim/primitives/structure.h"

namespace prim::onnx {
namespace {

using Elements = std::vector<Element>;

constexpr int64_t most_elements = 4096;

struct Blocked : std::exception {
  explicit Blocked(Known::Obstacle obstacle) : obstacle(obstacle) {}
  Known::Obstacle obstacle;
};

[[noreturn]] void give_up(Known::Obstacle obstacle) { throw Blocked(obstacle); }

Element integer(const Dim& whole) {
  if (is_unwieldy(whole)) give_up(Known::symbol);
  return {whole, static_cast<double>(whole.as_constant().value_or(0))};
}

Element element(DType dtype, double number) {
  if (is_float(dtype)) return {std::nullopt, round_to(dtype, number)};
  if (dtype == DType::boolean) return integer(number != 0 ? 1 : 0);
  if (!(std::abs(number) < 0x1p63)) return integer(number > 0 ? INT64_MAX : INT64_MIN);
  return integer(static_cast<int64_t>(number));
}

Dim whole_of(const Element& x) {
  if (x.whole) return *x.whole;
  if (x.number != std::floor(x.number) || std::abs(x.number) > 0x1p53) give_up(Known::symbol);
  return static_cast<int64_t>(x.number);
}

Element converted(const Element& x, DType dtype) {
  if (x.is_symbolic()) return dtype == DType::boolean ? integer(min(max(*x.whole, *x.whole * -1), 1)) : x;
  const Element y = x.whole && !is_float(dtype) && dtype != DType::boolean ? x : element(dtype, x.number);
  if (!is_float(dtype) && dtype != DType::i64 &&
      Tensor::of(dtype, {}, {&y.number, 1}).values()[0] != y.number)
    give_up(Known::data);
  return y;
}

double on_floats(Primitive op, double a, double b) {
  using enum Primitive;
  switch (op) {
    case add: return a + b;
    case sub: return a - b;
    case mul: return a * b;
    case div: return a / b;
    case neg: return -a;
    case abs: return std::abs(a);
    case floor: return std::floor(a);
    case sqrt: return std::sqrt(a);
    case copysign: return std::copysign(a, b);
    case fmod: return std::fmod(a, b);
    case pow: return std::pow(a, b);
    case maximum: return std::isnan(b) ? b : std::max(a, b);
    case minimum: return std::isnan(b) ? b : std::min(a, b);
    case lt: return a < b ? 1 : 0;
    case le: return a <= b ? 1 : 0;
    case eq: return a == b ? 1 : 0;
    default: give_up(Known::data);
  }
}

Dim is_below(const Dim& a, const Dim& b) {
  if (a.as_constant() && b.as_constant()) return *a.as_constant() < *b.as_constant() ? 1 : 0;
  const Bounds gap = bounds_of(b - a);
  return gap.low > 0 ? Dim(1) : gap.high <= 0 ? Dim(0) : min(max(b - a, 0), 1);
}

// Rounded towards 0.
Dim quotient(const Dim& a, const Dim& b) {
  if (b == 0 || (b.as_constant().value_or(0) < 0 && !a.as_constant())) give_up(Known::data);
  if (a.as_constant() && b.as_constant() && b != -1) return *a.as_constant() / *b.as_constant();
  const Dim exact = floor_div(a, b), below = least(a, 0);
  return exact * b == a ? exact : floor_div(a - below, b) - floor_div(below * -1, b);
}

Dim on_wholes(Primitive op, const Dim& a, const Dim& b, bool floats) {
  using enum Primitive;
  switch (op) {
    case add: return a + b;
    case sub: return a - b;
    case mul: return a * b;
    case div:
      if (floats && (b == 0 || floor_div(a, b) * b != a)) give_up(Known::symbol);
      return quotient(a, b);
    case neg: return a * -1;
    case abs: return greatest(a, a * -1);
    case floor: return a;
    case fmod: return a - quotient(a, b) * b;
    case maximum: return is_below(a, b) == 1 ? b : is_below(b, a) == 1 ? a : greatest(a, b);
    case minimum: return least(a, b);
    case lt: return is_below(a, b);
    case le: return 1 - is_below(b, a);
    case eq: return is_below(a, b) == 1 || is_below(b, a) == 1 ? 0 : 1 - is_below(a, b) - is_below(b, a);
    default: give_up(Known::symbol);
  }
}

Element combined(Primitive op, const Element& a, const Element& b, DType dtype) {
  if (!a.whole && !b.whole) return element(dtype, on_floats(op, a.number, b.number));
  const Element y = integer(on_wholes(op, whole_of(a), whole_of(b), is_float(dtype)));
  return dtype == DType::boolean && y.is_symbolic() ? y : converted(y, dtype);
}

// A symbolic condition is an expression that comes to 0 or 1.
Element chosen(const Element& condition, const Element& a, const Element& b) {
  if (!condition.is_symbolic()) return condition.number != 0 ? a : b;
  return integer(whole_of(b) + *condition.whole * (whole_of(a) - whole_of(b)));
}

std::vector<int64_t> offsets(const Extents& sizes, const Extents& strides, int64_t start = 0) {
  std::vector<int64_t> all;
  for_each_offset(sizes, strides, [&](int64_t offset) { all.push_back(start + offset); });
  return all;
}

// One primitive on operands that are known.
class Step {
 public:
  Step(const Graph& graph, const Node& node, std::vector<const Elements*> in)
      : node_(node),
        in_(std::move(in)),
        dtype_(graph.types[node.results[0]].dtype),
        sizes_(graph.types[node.results[0]].shape.evaluate({})),
        from_(in_.empty() ? sizes_ : graph.types[node.operands[0]].shape.evaluate({})),
        out_(element_count(sizes_), element(dtype_, 0)) {}

  Elements run() && {
    using enum Primitive;
    const Primitive op = primitive_of(*node_.op);
    const auto each = [&](const std::function<Element(int64_t)>& make) {
      for (int64_t i = 0; i < std::ssize(out_); ++i) out_[i] = make(i);
      return std::move(out_);
    };
    const auto read = [&](const std::vector<int64_t>& at) {
      return each([&](int64_t i) { return x(at[i]); });
    };
    switch (op) {
      case constant:
        return Elements(out_.size(), element(dtype_, node_.attributes.get<Real>("value").to_double()));
      case dimension:
        return Elements(out_.size(), converted(integer(node_.attributes.get<Shape>("of").count()), dtype_));
      case iota: return each([&](int64_t i) { return element(dtype_, static_cast<double>(place(i))); });
      case reshape:
      case stop_gradient: return *in_[0];
      case convert: return each([&](int64_t i) { return converted(x(i), dtype_); });
      case where: return each([&](int64_t i) { return chosen(x(i), (*in_[1])[i], (*in_[2])[i]); });
      case broadcast:
        return read(offsets(sizes_, broadcast_strides(from_, row_major_strides(from_), sizes_)));
      case transpose:
      case slice: return read(window(from_, sizes_));
      case pad: {
        const std::vector<int64_t> at = window(sizes_, from_);
        for (int64_t i = 0; i < std::ssize(at); ++i) out_[at[i]] = x(i);
        return out_;
      }
      case gather: return each([&](int64_t i) { return gathered(i); });
      case linear_scan:
        return each([&](int64_t i) {
          const Element& term = (*in_[1])[i];
          return place(i) == 0 ? term
                               : combined(add, combined(mul, x(i), out_[i - stride()], dtype_), term, dtype_);
        });
      case sum: return reduced(add);
      case amax: return reduced(maximum);
      default:
        if (node_.op->form != Form::elementwise) give_up(Known::data);
        return each([&](int64_t i) { return combined(op, x(i), (*in_.back())[i], dtype_); });
    }
  }

 private:
  const Element& x(int64_t i) const { return (*in_[0])[i]; }
  size_t axis() const {
    return normalise_axis(node_.attributes.integer("dim"), sizes_.size(), node_.op->name);
  }
  int64_t stride() const { return row_major_strides(sizes_)[axis()]; }
  int64_t place(int64_t i) const { return i / stride() % sizes_[axis()]; }

  std::vector<int64_t> window(const Extents& whole, const Extents& part) const {
    if (is(*node_.op, Primitive::slice) || is(*node_.op, Primitive::pad)) {
      for (const Dim& start : node_.attributes.get<Shape>("start").dims()) {
        if (!start.as_constant()) give_up(Known::symbol);
      }
    }
    const Window view = window_of(node_, {}, whole, row_major_strides(whole), part);
    return offsets(part, view.strides, view.offset);
  }

  Element gathered(int64_t i) const {
    const auto index = (*in_[1])[i].whole->as_constant();
    const int64_t length = from_[axis()];
    if (!index) give_up(Known::symbol);
    if (*index < 0 || *index >= length) fail("index {} is out of range for {} elements", *index, length);
    return x((i / stride() / sizes_[axis()] * length + *index) * stride() + i % stride());
  }

  Elements reduced(Primitive op) {
    if (in_[0]->empty() && op != Primitive::add) give_up(Known::data);
    std::vector<bool> started(out_.size());
    int64_t i = 0;
    for (const int64_t at : offsets(from_, broadcast_strides(sizes_, row_major_strides(sizes_), from_))) {
      out_[at] = started[at] ? combined(op, out_[at], x(i), dtype_) : x(i);
      started[at] = true;
      ++i;
    }
    return out_;
  }

  const Node& node_;
  std::vector<const Elements*> in_;
  DType dtype_;
  Extents sizes_, from_;
  Elements out_;
};

}  // namespace

Known known_from(const Tensor& tensor, std::set<std::string> given) {
  if (tensor.count() > most_elements) return {.obstacle = Known::data};
  Known known{.given = std::move(given)};
  for (const int64_t at : offsets(tensor.sizes, tensor.strides)) {
    int64_t exact = 0;
    if (tensor.dtype == DType::i64) std::memcpy(&exact, tensor.address(at), sizeof exact);
    known.elements.push_back(tensor.dtype == DType::i64
                                 ? integer(exact)
                                 : element(tensor.dtype, load_element(tensor.dtype, tensor.address(at))));
  }
  return known;
}

const Node* Evaluator::producer(Value value) {
  const Graph& graph = builder_.graph();
  producers_.resize(graph.types.size());
  for (; indexed_ < graph.nodes.size(); ++indexed_) {
    for (const ValueId id : graph.nodes[indexed_].results) producers_[id] = indexed_ + 1;
  }
  return producers_[value.id()] == 0 ? nullptr : &graph.nodes[producers_[value.id()] - 1];
}

std::optional<ValueId> Evaluator::advance(ValueId id) {
  const auto settle = [&](Known known) {
    known_[id] = std::move(known);
    return std::nullopt;
  };
  const Value value(builder_, id);
  const auto count = value.shape().count().as_constant();
  const auto is_fixed = [](const Dim& dim) { return dim.as_constant().has_value(); };
  if (const Shape shape = value.shape(); !std::ranges::all_of(shape.dims(), is_fixed))
    return settle({.obstacle = Known::symbol});
  if (*count > most_elements) return settle({.obstacle = Known::data});
  if (const auto lowered = lowered_.find(id); lowered != lowered_.end())
    return known_.contains(lowered->second) ? settle(known_[lowered->second])
                                            : std::optional(lowered->second);
  if (producer(value) == nullptr) return settle(inputs_(id));

  const Node node = *producer(value);
  if (!node.regions.empty() || model_.find_opaque(*node.op) != nullptr)
    return settle({.obstacle = Known::data});
  std::vector<const Elements*> operands;
  std::set<std::string> given;
  for (const ValueId operand : node.operands) {
    const auto found = known_.find(operand);
    if (found == known_.end()) return operand;
    if (found->second.obstacle != Known::none) return settle(found->second);
    operands.push_back(&found->second.elements);
    given.insert(found->second.given.begin(), found->second.given.end());
  }
  if (!node.op->is_primitive()) {
    const Values results = apply_rule(*node.op, builder_.values(node.operands), node.attributes);
    for (size_t i = 0; i < results.size(); ++i) lowered_[node.results[i]] = results[i].id();
    return lowered_[id];
  }
  try {
    return settle({Step(builder_.graph(), node, std::move(operands)).run(), given});
  } catch (const Blocked& blocked) {
    return settle({.obstacle = blocked.obstacle});
  } catch (const Error&) {  // an overflow or a bad index: running the node will say what comes of it
    return settle({.obstacle = Known::data});
  }
}

const Known& Evaluator::operator()(Value value) {
  const Known& known = peek(value);
  relied_on_.insert(known.given.begin(), known.given.end());
  return known;
}

const Known& Evaluator::peek(Value value) {
  for (std::vector<ValueId> pending{value.id()}; !pending.empty();) {
    const auto needed = known_.contains(pending.back()) ? std::nullopt : advance(pending.back());
    needed ? pending.push_back(*needed) : pending.pop_back();
  }
  return known_.at(value.id());
}

std::optional<double> Evaluator::constant(Value value) {
  for (const Node* node = nullptr;
       (node = producer(value)) != nullptr && is(*node->op, Primitive::broadcast);)
    value = Value(builder_, node->operands[0]);
  if (const Node* node = producer(value); node != nullptr && is(*node->op, Primitive::constant))
    return element(value.dtype(), node->attributes.get<Real>("value").to_double()).number;
  if (value.shape().count() != 1) return std::nullopt;
  const Known& known = peek(value);
  if (known.obstacle != Known::none || !known.given.empty() || known.elements[0].is_symbolic())
    return std::nullopt;
  return known.elements[0].number;
}

}  // namespace prim::onnx
