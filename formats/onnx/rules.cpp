#include "prim/formats/onnx/rules.h"

#include <numeric>

#include "prim/ir/text.h"

namespace prim::onnx {

Wires Rule::operator()(Call& call) const {
  if (wire_ != nullptr) return {wire_(call)};
  Wires wires;
  for (const Value value : one_ != nullptr ? Values{one_(call)} : several_(call)) wires.push_back({value});
  return wires;
}

const Rule* find_rule(std::string_view type) {
  static const auto rules = [] {
    std::map<std::string, Rule, std::less<>> all;
    for (const auto family : {elementwise_rules, reduction_rules, shape_rules, indexing_rules, network_rules,
                              window_rules, attention_rules, recurrent_rules, resampling_rules,
                              quantisation_rules, signal_rules, control_flow_rules}) {
      for (const Rule& rule : family()) {
        for (const std::string& name : split(rule.types, ' ')) all.emplace(name, rule);
      }
    }
    return all;
  }();
  const auto found = rules.find(type);
  return found == rules.end() ? nullptr : &found->second;
}

bool keeps_type(std::string_view type) {
  static const std::vector<std::string> types = split(
      "Abs Acos Acosh Asin Asinh Atan Atanh BatchNormalization Ceil Celu Clip Cos Cosh CumSum Dropout Elu "
      "Erf Exp Expm1 "
      "Floor Gelu GroupNormalization HardSigmoid HardSwish Identity InstanceNormalization LayerNormalization "
      "LeakyRelu Log Log1p LogSoftmax Mish Neg Not PRelu Reciprocal Relu Round Selu Sigmoid Sign Sin Sinh "
      "Softmax "
      "Softplus Softsign Sqrt Swish Tan Tanh ThresholdedRelu",
      ' ');
  return std::ranges::count(types, type) != 0;
}

Call::Call(const Frame& frame, const Operation& op)
    : frame(frame), op(op), builder(frame.scope.builder), opset(frame.opset()), read_(op.inputs.size()) {}

Wires Call::run(const Rule& rule) && {
  if (op.outputs.empty()) fail("it has no outputs");
  bool is_dynamic = false;
  for (size_t i = 0; i < count(); ++i) {
    if (!has(i)) continue;
    const Wire& input = frame.wire(op.inputs[i]);
    if (input.untyped) frame.tensor(input, op.inputs[i]);
    is_dynamic = is_dynamic || (input.value.exists() && !input.value.shape().count().as_constant());
  }
  Wires results;
  try {
    results = rule(*this);
    for (const Wire& result : results) {
      const Shape shape = result.value.exists() ? result.value.shape() : Shape();
      if (std::ranges::any_of(shape.dims(), is_unwieldy))
        fail("the expression for its result's shape has grown too long");
    }
  } catch (const Unsupported&) {
    throw;
  } catch (const Excessive&) {
    throw;
  } catch (const Error& error) {
    const std::string& request = frame.importer.shape_request();
    if (!is_dynamic || request.empty() || std::string_view(error.what()).ends_with(request)) throw;
    fail("{}; if that hangs on a dynamic size, {}", error.what(), request);
  }
  if (opset < 6) accept("consumed_inputs");
  require_all_read();
  for (size_t i = 0; i < op.outputs.size(); ++i) {
    if (wants(i) && (i >= results.size() || (!results[i].value.exists() && !results[i].items)))
      unsupported("output {}, {}, is unsupported", i, prim::quoted(op.outputs[i]));
  }
  return results;
}

void Call::require_all_read() const {
  for (const Attr& attribute : op.attributes) {
    if (!consumed_.contains(attribute.name) && frame.resolved(attribute) != nullptr)
      fail("the attribute {} is unsupported in opset {}", prim::quoted(attribute.name), opset);
  }
  for (size_t i = 0; i < count(); ++i) {
    if (has(i) && !read_[i])
      fail("input {}, {}, is unsupported in opset {}", i, prim::quoted(op.inputs[i]), opset);
  }
}

bool Call::has(size_t i) const {
  if (i >= count() || op.inputs[i].empty()) return false;
  const Wire& input = frame.wire(op.inputs[i]);
  return input.value.exists() || input.items || !input.refusal.empty();
}

const Wire& Call::wire(size_t i) {
  if (!has(i)) fail("input {} is missing", i);
  read_[i] = true;
  return frame.wire(op.inputs[i]);
}

Value Call::operator[](size_t i) {
  const Wire& input = wire(i);
  return frame.tensor(input, op.inputs[i]);
}

Value Call::floats(size_t i) {
  const Value x = (*this)[i];
  if (!is_float(x.dtype()))
    unsupported("{} has the unsupported dtype {}", prim::quoted(op.inputs[i]), name_of(x.dtype()));
  return x;
}

Values Call::from(size_t first) {
  Values values{(*this)[first]};
  for (size_t i = first + 1; i < count(); ++i) values.push_back((*this)[i]);
  return values;
}

Value Call::indices(size_t i, const Dim& size) {
  const Value index = arrays::as_index((*this)[i]);
  if (const auto number = constant(i)) {
    return *number >= 0 ? index
                        : broadcast(number_of(builder, size + static_cast<int64_t>(*number)), index.shape());
  }
  return arrays::from_either_end(index, size);
}

const std::vector<Element>& Call::elements(size_t i, bool single) {
  const Value x = (*this)[i];
  const Known& known = frame.scope.known(x);
  const std::string what = prim::quoted(op.inputs[i]) + " sets a shape or an axis, but";
  if (known.obstacle == Known::data ||
      (known.obstacle == Known::symbol && frame.importer.shape_request().empty()))
    unsupported("{} depends on computed data, which is unsupported", what);
  if (known.obstacle == Known::symbol)
    fail("{} cannot stay symbolic; {}", what, frame.importer.shape_request());
  if (known.obstacle == Known::input && known.culprit.empty())
    fail("{} changes from one step of a loop to the next", what);
  if (known.obstacle == Known::input) {
    fail("{} depends on the values of the input {}; make that an initializer, or give it to `prim run`", what,
         prim::quoted(known.culprit));
  }
  if (single && known.elements.size() != 1)
    fail("{} has shape {}; it must hold one number", prim::quoted(op.inputs[i]), to_string(x.shape()));
  return known.elements;
}

Dims Call::sizes(size_t i) {
  if (is_float((*this)[i].dtype())) fail("{} must hold integers", prim::quoted(op.inputs[i]));
  Dims dims;
  for (const Element& element : elements(i)) dims.push_back(*element.whole);
  return dims;
}

Axes Call::integers(size_t i) {
  Axes values;
  for (const Dim& dim : sizes(i)) values.push_back(fixed(dim));
  return values;
}

Numbers Call::numbers(size_t i) {
  Numbers values;
  for (const Element& element : elements(i))
    values.push_back(element.is_symbolic() ? static_cast<double>(fixed(*element.whole)) : element.number);
  return values;
}

Dim Call::size(size_t i) {
  elements(i, true);
  return sizes(i)[0];
}

int64_t Call::integer(size_t i) { return fixed(size(i)); }

double Call::number(size_t i) {
  elements(i, true);
  return numbers(i)[0];
}

int64_t Call::fixed(const Dim& size) const {
  if (const auto number = size.as_constant()) return *number;
  if (frame.importer.shape_request().empty()) unsupported("the size {} must be known", to_string(size));
  fail("the size {} cannot stay symbolic; {}", to_string(size), frame.importer.shape_request());
}

const Attr* Call::find(std::string_view name) const {
  const auto found = std::ranges::find(op.attributes, name, &Attr::name);
  return found == op.attributes.end() ? nullptr : frame.resolved(*found);
}

void Call::accept(std::string_view name) { consumed_.emplace(name); }

template <class T>
T Call::attribute(std::string_view name, std::optional<T> fallback, std::string_view kind) {
  accept(name);
  const Attr* found = find(name);
  if (found == nullptr && !fallback) fail("the attribute '{}' is missing", name);
  if (found == nullptr) return *fallback;
  if (!std::holds_alternative<T>(found->value))
    fail("the attribute '{}' is mistyped; it must be {}", name, kind);
  return std::get<T>(found->value);
}

int64_t Call::integer(std::string_view name, std::optional<int64_t> fallback) {
  return attribute(name, fallback, "an integer");
}

double Call::number(std::string_view name, std::optional<double> fallback) {
  return attribute(name, fallback, "a float");
}

Axes Call::integers(std::string_view name, std::optional<Axes> fallback) {
  return attribute(name, std::move(fallback), "a list of integers");
}

Numbers Call::numbers(std::string_view name, std::optional<Numbers> fallback) {
  return attribute(name, std::move(fallback), "a list of floats");
}

std::string Call::text(std::string_view name) { return attribute<std::string>(name, {}, "a string"); }

std::vector<std::string> Call::texts(std::string_view name, std::vector<std::string> fallback) {
  return attribute(name, std::optional(std::move(fallback)), "a list of strings");
}

bool Call::flag(std::string_view name, bool fallback) { return integer(name, fallback ? 1 : 0) != 0; }

std::string Call::choice(std::string_view name, std::string_view choices) {
  const std::vector<std::string> words = split(choices, ' ');
  std::string word = has(name) ? text(name) : words[0];
  if (std::ranges::count(words, word) == 0)
    unsupported("{}={} is unsupported; it may be {}", name, prim::quoted(word), join(words, ", "));
  return word;
}

DType Call::dtype(std::string_view name, std::optional<DType> fallback) {
  const int64_t element = integer(name, fallback ? std::optional(int64_t{0}) : std::nullopt);
  return element == 0 && fallback ? *fallback : supported_dtype(element);
}

Tensor Call::tensor(std::string_view name) {
  const auto constant = attribute<Constant>(name, {}, "a tensor");
  supported_dtype(constant.element);
  return constant.tensor;
}

const Subgraph& Call::graph(std::string_view name) {
  return *attribute<std::shared_ptr<const Subgraph>>(name, {}, "a graph");
}

int64_t Call::axis(Value x, std::optional<int64_t> fallback, std::string_view name) {
  return static_cast<int64_t>(normalise_axis(integer(name, fallback), rank_of(x), name));
}

Axes Call::list(std::string_view name, size_t i, int64_t since) {
  if (opset < since) return integers(name, Axes());
  return has(i) ? integers(i) : Axes();
}

Values applied(std::string_view op, const Values& operands, const Attributes& attributes) {
  const std::vector<Operand> all(operands.begin(), operands.end());
  return call(operands[0].builder().catalogue().at(op), all, attributes);
}

void require_rank(Value x, int64_t least, int64_t most) {
  if (rank_of(x) >= least && rank_of(x) <= most) return;
  fail("an input has shape {}; it must have {} axes", to_string(x.shape()),
       least == most ? std::to_string(least) : fmt::format("{} to {}", least, most));
}

Axes axes_from(int64_t first, int64_t end) {
  Axes axes(std::max<int64_t>(end - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Value broadcast_product(Value a, Value b) {
  require_rank(a, 1, max_rank);
  require_rank(b, 1, max_rank);
  const int64_t inner = rank_of(b) == 1 ? -1 : -2;
  const Dim depth = simpler(dims_of(a).back(), dims_of(b).end()[inner]);
  if (!depth.as_constant() || !dims_of(a).back().as_constant() || !dims_of(b).end()[inner].as_constant())
    a = fitted(a, -1, depth), b = fitted(b, inner, depth);
  if (rank_of(a) > 2 && rank_of(b) > 2) {
    const auto batch_of = [](Value x) { return arrays::spliced(x, rank_of(x) - 2, rank_of(x), {1, 1}); };
    const Shape batch = common_shape(batch_of(a), batch_of(b));
    for (Value* x : {&a, &b})
      *x = fitted(*x, with_size(with_size(batch, -1, dims_of(*x).back()), -2, dims_of(*x).end()[-2]));
  }
  return call("broadcast_matmul", {a, b});
}

}  // namespace prim::onnx
