// Seeded graphs of primitives, and inputs for them.
#pragma once

#include <cmath>
#include <random>

#include "prim/backends/executor.h"
#include "prim/backends/reference/reference.h"
#include "prim/primitives/value.h"
#include "prim/vjp/derivatives.h"
#include "tests/catch.h"

namespace prim::test {

class RandomGraphs {
 public:
  explicit RandomGraphs(uint64_t seed) : random_(seed) {}

  int64_t below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(std::ssize(choices))];
  }

  // Elementwise, with the constants at which a careless simplification changes a NaN, an infinity or a zero's
  // sign.
  Graph delicate(DType dtype) {
    Builder builder(builtin_catalogue());
    Values pool;
    for (const char* name : {"x", "y"}) pool.push_back(builder.input(name, {dtype, {Dim::symbol("n")}}));
    const auto operand = [&] {
      if (below(3) > 0) return recent(pool);
      return full_like(pool[0], one_of({0.0, -0.0, 1.0, -1.0, 2.5, -3.0, HUGE_VAL, -HUGE_VAL, std::nan("")}));
    };
    for (int step = 0; step < 12; ++step) {
      const Value a = operand(), b = operand(), c = operand();
      if (const int64_t kind = below(10); kind < 5) {
        pool.push_back(call(one_of({"add", "sub", "mul", "div", "maximum", "minimum", "fmod"}), {a, b}));
      } else if (kind < 8) {
        pool.push_back(call(
            one_of({"neg", "abs", "sqrt", "floor", "exp", "expm1", "log2", "erf", "sin", "lgamma"}), {a}));
      } else {
        const Value mask = call(one_of({"lt", "le", "eq"}), {a, b});
        pool.push_back(where(below(2) == 0 ? mask : (!mask) | (c < a), b, c));
      }
    }
    return std::move(builder).finish(Values(pool.end() - 4, pool.end()));
  }

  // With broadcasts, reductions, views and products, all well conditioned.
  Graph structured(DType dtype) {
    Builder builder(builtin_catalogue());
    const Dim a = Dim::symbol("a"), b = Dim::symbol("b"), c = Dim::symbol("c");
    Values pool;
    for (const Shape& shape :
         {Shape{c}, Shape{a, b, 1}, Shape{b, c}, Shape{a, 1, c}, Shape{a, b, c}, Shape{a, b, c}})
      pool.push_back(builder.input(fmt::format("x{}", pool.size()), {dtype, shape}));
    const Value whole = pool.back();
    for (int step = 0; step < 10; ++step) {
      const Value x = recent(pool), y = pool[below(std::ssize(pool))], wide = x + whole;
      const auto axes = one_of<std::vector<int64_t>>({{2}, {2}, {1, 2}, {0}, {0, 1}, {1}, {0, 2}, {0, 1, 2}});
      switch (below(9)) {
        case 0: pool.push_back(erf(x * y)); break;
        case 1: pool.push_back(max(x, y) - 0.5); break;
        case 2: pool.push_back(sum(wide, axes) / (count_like(sum(wide, axes), wide.shape()) + 1)); break;
        case 3: pool.push_back(max(amax(wide, axes), -2)); break;
        case 4: pool.push_back(wide / sqrt(sum(square(wide), {2}) + 1)); break;
        case 5: pool.push_back(exp(-abs(x)) + sin(iota(builder, whole.type(), below(3)))); break;
        case 6: pool.push_back(transpose(erf(transpose(wide, {2, 0, 1})), {1, 2, 0})); break;
        case 7: pool.push_back(erf(matmul(matmul(wide, matrix_transpose(whole)), whole) * 1e-3)); break;
        default: pool.push_back(where(whole < pool[1], convert(convert(x, DType::f64) * 0.5, dtype), y));
      }
    }
    return std::move(builder).finish(Values{pool.back(), pool[pool.size() - 2], recent(pool)});
  }

  Tensor special_values(DType dtype, int64_t count) {
    const FloatFormat& format = format_of(dtype);
    std::vector<double> values(count);
    for (double& value : values) {
      value = one_of({0.0, 1.0, 2.5, 0.3, 90.0, HUGE_VAL, std::nan(""), format.largest,
                      format.smallest_subnormal}) *
              one_of({1, -1});
    }
    return Tensor::of(dtype, {count}, values);
  }

  // Row-major, with gaps between rows or elements, or backwards.
  Tensor ordinary_values(DType dtype, const Extents& sizes) {
    Extents room = sizes;
    const int64_t layout = sizes.empty() ? 0 : below(6);
    if (layout == 1 || layout == 2) room.back() = 2 * room.back() + 1;
    std::vector<double> values(element_count(room));
    for (double& value : values) value = static_cast<double>(below(2001) - 1000) / 500;
    Tensor tensor = Tensor::of(dtype, room, values);
    tensor.sizes = sizes;
    if (layout == 2) tensor.strides.back() = 2;
    if (layout == 3 && tensor.count() > 0) {
      tensor.data = tensor.address((sizes[0] - 1) * tensor.strides[0]);
      tensor.strides[0] *= -1;
    }
    return tensor;
  }

 private:
  Value recent(const Values& pool) {
    return pool[pool.size() - 1 - below(std::min<int64_t>(std::ssize(pool), 3))];
  }

  std::mt19937_64 random_;
};

inline std::vector<Tensor> results_of(Executable& executable, const Graph& graph,
                                      const std::vector<Tensor>& inputs, RandomGraphs* layouts = nullptr) {
  std::vector<Extents> sizes;
  for (const Tensor& input : inputs) sizes.push_back(input.sizes);
  std::vector<Tensor> outputs;
  for (const Extents& own : output_sizes(graph, sizes)) {
    const DType dtype = graph.types[graph.outputs[outputs.size()]].dtype;
    outputs.push_back(layouts != nullptr ? layouts->ordinary_values(dtype, own) : Tensor::empty(dtype, own));
  }
  executable.run(inputs, outputs);
  return outputs;
}

// Every bit of every result is that of the primitives run one by one, a NaN's payload aside.
inline void check_delicate_graph(const Backend& backend, uint64_t seed, DType dtype) {
  RandomGraphs random(seed);
  const Graph graph = random.delicate(dtype);
  const int64_t count = random.one_of({150, 161, 192});
  const std::vector inputs{random.special_values(dtype, count), random.special_values(dtype, count)};
  const auto got = results_of(*backend.compile(graph), graph, inputs);
  const auto expected = results_of(*Executor(Via::decomposed, Device::cpu).compile(graph), graph, inputs);
  int64_t different = 0;
  for (size_t k = 0; k < got.size(); ++k) {
    const std::vector<double> a = got[k].values(), b = expected[k].values();
    for (int64_t i = 0; i < count; ++i)
      different += !(std::isnan(b[i]) ? std::isnan(a[i]) : to_bits(dtype, a[i]) == to_bits(dtype, b[i]));
  }
  INFO("seed " << seed << " in " << name_of(dtype));
  CHECK(different == 0);
}

inline void check_structured_graph(const Backend& backend, uint64_t seed, DType dtype,
                                   std::initializer_list<Extents> sizes) {
  RandomGraphs random(seed);
  const Graph graph = random.structured(dtype);
  const auto executable = backend.compile(graph);
  Reference reference(lowered(builtin_catalogue(), graph), double_bits);
  for (const Extents& size : sizes) {
    const Bindings bindings{{"a", size[0]}, {"b", size[1]}, {"c", size[2]}};
    std::vector<Tensor> inputs;
    for (const ValueId id : graph.inputs)
      inputs.push_back(random.ordinary_values(dtype, graph.types[id].shape.evaluate(bindings)));
    const auto got = results_of(*executable, graph, inputs, &random);
    reference.run(inputs);
    int64_t wrong = 0;
    for (size_t k = 0; k < got.size(); ++k) {
      const std::vector<double> a = got[k].values(), b = reference.rounded_output(k);
      for (size_t i = 0; i < a.size(); ++i)
        wrong += !(std::abs(a[i] - b[i]) <= 512 * format_of(dtype).unit_roundoff);
    }
    INFO("seed " << seed << " in " << name_of(dtype) << " at " << to_string(size));
    CHECK(wrong == 0);
  }
}

}  // namespace prim::test
