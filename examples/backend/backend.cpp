// A complete backend: an interpreter of the 25 core primitives. Every other op, and every gradient, reaches
// it in those terms. Build it as a shared library that links prim::rules, and run `prim check --backend
// LIBRARY`.
#include <prim/composite_rules/backend_entry.h>
#include <prim/composite_rules/target.h>
#include <prim/ir/simplify.h>
#include <prim/primitives/structure.h>
#include <prim/vjp/derivatives.h>

#include <cmath>

namespace {

using namespace prim;

// What it runs, and how well. Take an op on by adding it here, and a case for it below.
constexpr std::string_view supported = R"(
from core
has exp log2 ulps=1
has tanh ulps=3
)";

// Elements of any dtype, in row-major order. Each is rounded to its dtype, so an i64 is exact only up to
// 2^53.
struct Array {
  Extents sizes;
  std::vector<double> at;
};

using Operands = std::vector<const Array*>;

template <class Function>
void map(const Operands& in, Array& out, Function function) {
  for (size_t i = 0; i < out.at.size(); ++i) out.at[i] = function(in.front()->at[i], in.back()->at[i]);
}

// Fills `out` from the elements of `source` that lie at these strides.
void read(const std::vector<double>& source, int64_t first, const Extents& strides, Array& out) {
  size_t i = 0;
  for_each_offset(out.sizes, strides, [&](int64_t offset) { out.at[i++] = source[first + offset]; });
}

// Calls visit(place in the index, place in x that it points to).
template <class Visit>
void follow(const Array& x, const Array& index, size_t axis, Visit visit) {
  Extents strides = row_major_strides(x.sizes);
  const int64_t stride = std::exchange(strides[axis], 0);
  size_t i = 0;
  for_each_offset(index.sizes, strides, [&](int64_t line) {
    const auto place = static_cast<int64_t>(index.at[i]);
    if (place < 0 || place >= x.sizes[axis])
      fail("index {} is outside an axis of {} elements", place, x.sizes[axis]);
    visit(i++, line + place * stride);
  });
}

// The reduced axes have size 1 in the result, so broadcasting it back pairs each element with its total.
template <class Function>
void reduce(const Array& x, Array& out, double start, Function function) {
  out.at.assign(out.at.size(), start);
  size_t i = 0;
  for_each_offset(x.sizes, broadcast_strides(out.sizes, row_major_strides(out.sizes), x.sizes),
                  [&](int64_t to) { out.at[to] = function(out.at[to], x.at[i++]); });
}

// `out` arrives at its size, full of zeros.
void compute(const Node& node, const Bindings& bindings, const Operands& in, Array& out) {
  // A composite that the target keeps is known by its name.
  if (node.op->name == "tanh") return map(in, out, [](double x, double) { return std::tanh(x); });

  const auto axis = [&] {
    return normalise_axis(node.attributes.integer("dim"), out.sizes.size(), node.op->name);
  };
  const auto fill = [&](double number) { out.at.assign(out.at.size(), number); };
  switch (primitive_of(*node.op)) {
    case Primitive::constant: return fill(node.attributes.get<Real>("value").to_double());
    case Primitive::dimension:
      return fill(static_cast<double>(node.attributes.get<Shape>("of").count().evaluate(bindings)));
    case Primitive::iota: {
      Extents steps = Extents::filled(out.sizes.size(), 0);
      steps[axis()] = 1;
      size_t i = 0;
      return for_each_offset(out.sizes, steps,
                             [&](int64_t index) { out.at[i++] = static_cast<double>(index); });
    }
    case Primitive::add: return map(in, out, [](double a, double b) { return a + b; });
    case Primitive::sub: return map(in, out, [](double a, double b) { return a - b; });
    case Primitive::mul: return map(in, out, [](double a, double b) { return a * b; });
    case Primitive::div: return map(in, out, [](double a, double b) { return a / b; });
    case Primitive::copysign: return map(in, out, [](double a, double b) { return std::copysign(a, b); });
    case Primitive::lt: return map(in, out, [](double a, double b) { return a < b; });
    case Primitive::eq: return map(in, out, [](double a, double b) { return a == b; });
    case Primitive::floor: return map(in, out, [](double x, double) { return std::floor(x); });
    case Primitive::sqrt: return map(in, out, [](double x, double) { return std::sqrt(x); });
    case Primitive::exp: return map(in, out, [](double x, double) { return std::exp(x); });
    case Primitive::log2: return map(in, out, [](double x, double) { return std::log2(x); });
    case Primitive::convert:
    case Primitive::reshape: return map(in, out, [](double x, double) { return x; });
    case Primitive::where:
      for (size_t i = 0; i < out.at.size(); ++i) out.at[i] = in[in[0]->at[i] != 0 ? 1 : 2]->at[i];
      return;
    case Primitive::broadcast:
      return read(in[0]->at, 0, broadcast_strides(in[0]->sizes, row_major_strides(in[0]->sizes), out.sizes),
                  out);
    case Primitive::transpose:
    case Primitive::slice: {
      const Window window =
          window_of(node, bindings, in[0]->sizes, row_major_strides(in[0]->sizes), out.sizes);
      return read(in[0]->at, window.offset, window.strides, out);
    }
    case Primitive::pad: {
      const Window window = window_of(node, bindings, out.sizes, row_major_strides(out.sizes), in[0]->sizes);
      size_t i = 0;
      return for_each_offset(in[0]->sizes, window.strides,
                             [&](int64_t to) { out.at[window.offset + to] = in[0]->at[i++]; });
    }
    case Primitive::gather:
      return follow(*in[0], *in[1], axis(), [&](size_t i, int64_t from) { out.at[i] = in[0]->at[from]; });
    case Primitive::scatter_add:
      out.at = in[0]->at;
      return follow(*in[0], *in[1], axis(), [&](size_t i, int64_t to) { out.at[to] += in[2]->at[i]; });
    case Primitive::sum: return reduce(*in[0], out, 0, [](double total, double x) { return total + x; });
    case Primitive::amax:
      return reduce(*in[0], out, -HUGE_VAL,
                    [](double most, double x) { return x > most || std::isnan(x) ? x : most; });
    default: fail("{} is not in this backend's target", node.op->name);
  }
}

void round_all(Array& array, DType dtype) {
  if (dtype == DType::f64) return;
  for (double& x : array.at) {
    if (dtype == DType::f32) {
      x = static_cast<float>(x);
    } else {
      uint64_t stored = 0;
      store_element(dtype, &stored, x);
      x = load_element(dtype, &stored);
    }
  }
}

class Program final : public Executable {
 public:
  explicit Program(Graph graph) : graph_(std::move(graph)), last_uses_(last_uses(graph_)) {}

  // Sizes may be symbols, which these inputs fix. Inputs and outputs may have any strides.
  void run(std::span<const Tensor> inputs, std::span<const Tensor> outputs) override {
    std::vector<Array> values(graph_.types.size());
    std::vector<Extents> sizes;
    for (size_t i = 0; i < inputs.size(); ++i) {
      values[graph_.inputs[i]] = {inputs[i].sizes, inputs[i].values()};
      sizes.push_back(inputs[i].sizes);
    }
    const Bindings bindings = bind_symbols(graph_, sizes);

    for (size_t step = 0; step < graph_.nodes.size(); ++step) {
      const Node& node = graph_.nodes[step];
      const TensorType& type = graph_.types[node.results[0]];
      Operands operands;
      for (const ValueId id : node.operands) operands.push_back(&values[id]);
      Array& result = values[node.results[0]];
      result.sizes = type.shape.evaluate(bindings);
      result.at.resize(element_count(result.sizes));
      compute(node, bindings, operands, result);
      round_all(result, type.dtype);
      for (const ValueId id : node.operands) {
        if (last_uses_[id] == step) values[id] = {};
      }
    }

    for (size_t i = 0; i < outputs.size(); ++i) {
      const Tensor& output = outputs[i];
      const double* next = values[graph_.outputs[i]].at.data();
      for_each_offset(output.sizes, output.strides,
                      [&](int64_t to) { store_element(output.dtype, output.address(to), *next++); });
    }
  }

 private:
  Graph graph_;
  std::vector<size_t> last_uses_;
};

class Interpreter final : public Backend {
 public:
  Device device() const override { return Device::cpu; }
  Target target() const override { return target_; }
  // Rules recompute freely; simplify merges what they repeat.
  std::unique_ptr<Executable> compile(Graph graph) const override {
    return std::make_unique<Program>(simplify(graph));
  }

 private:
  Target target_ = parse_target(builtin_catalogue(), supported, "interpreter");
};

}  // namespace

PRIM_BACKEND(Interpreter)
