#include "prim/checker/traced.h"

#include <cmath>

#include "prim/backends/executor.h"
#include "prim/checker/check.h"
#include "prim/checker/random.h"
#include "prim/checker/report/text.h"
#include "prim/checker/trace/excerpt.h"
#include "prim/composite_rules/composites.h"
#include "prim/kernels/cpu/machine.h"
#include "prim/vjp/derivatives.h"
#include "prim/vjp/reverse.h"
#include "tests/catch.h"

namespace prim {
namespace {

using Tensors = std::vector<Tensor>;
using V = Value;

Tensor drawn(DType dtype, const Extents& sizes, const std::function<double(Random&)>& draw) {
  Random random(element_count(sizes));
  std::vector<double> values(element_count(sizes));
  for (double& x : values) x = draw(random);
  return Tensor::of(dtype, sizes, values);
}

Tensor normal(const Extents& sizes, DType dtype = DType::f32, double spread = 1) {
  return drawn(dtype, sizes, [&](Random& random) { return random.normal() * spread; });
}

Graph trace(const Formula& formula, const Tensors& examples) {
  Builder builder(builtin_catalogue());
  Values inputs;
  for (const Tensor& example : examples) {
    inputs.push_back(builder.input(std::string(1, static_cast<char>('a' + inputs.size())),
                                   {example.dtype, Shape::of(example.sizes)}));
  }
  const Values outputs = formula(inputs, {});
  return std::move(builder).finish(outputs);
}

// Runs the formula op by op, as an eager framework would. Only the first `wrt` inputs have gradients.
Subject eager(const Formula& formula, const Tensors& examples, size_t wrt, int highest_order = 1) {
  Subject subject = local_subject("kernel", Device::cpu, highest_order, [=] {
    auto passes = std::make_shared<std::vector<std::unique_ptr<Executable>>>();
    Graph graph = trace(formula, examples);
    for (int order = 0; order <= highest_order; ++order) {
      if (order > 0) graph = differentiate(builtin_catalogue(), graph, std::min(wrt, examples.size()));
      passes->push_back(prepare(builtin_catalogue(), graph, Executor(Via::fused, Device::cpu)));
    }
    return [passes](const Call& call) {
      // Hundreds of short parallel loops crawl on a machine whose cores are shared.
      const int threads = thread_count();
      use_threads(1);
      const std::shared_ptr<void> restore(nullptr, [threads](void*) { use_threads(threads); });
      passes->at(call.order)->run(call.inputs, call.outputs);
    };
  });
  subject.abilities.strides = true;
  return subject;
}

Report check_against(const Formula& reference, const Subject& subject, const Tensors& examples, size_t wrt,
                     CheckOptions options = {}) {
  Catalogue catalogue = builtin_catalogue();
  std::vector<bool> differentiable;
  while (differentiable.size() < examples.size()) differentiable.push_back(differentiable.size() < wrt);
  options.ops = {add_traced(catalogue, "block", trace(reference, examples), examples, differentiable).name};
  return check(catalogue, {&subject, 1}, options);
}

Report compare(const Formula& kernel, const Formula& reference, const Tensors& examples,
               const CheckOptions& options = {}, size_t wrt = SIZE_MAX) {
  return check_against(reference, eager(kernel, examples, wrt, options.grad.value_or(1)), examples, wrt,
                       options);
}

void require_verdict(const Report& report, Verdict verdict) {
  INFO(to_text(report));
  CHECK(name_of(report.verdict()) == name_of(verdict));
  for (const Result& result : report.results) CHECK(result.inputs_checked > 0);
}

const Finding& first_finding(const Report& report, int order = 0) {
  INFO(to_text(report));
  REQUIRE(!report.results.at(order).findings.empty());
  return report.results[order].findings[0];
}

V centred(V x) { return x - mean(x, {-1}); }

V block(V x, V residual, V weight, V bias) { return swish(call("layer_norm", {x + residual, weight, bias})); }

V two_pass_block(V x, V residual, V weight, V bias) {
  const V z = centred(x + residual);
  return swish(z / sqrt(mean(square(z), {-1}) + 1e-5) * weight + bias);
}

V one_pass_block(V x, V residual, V weight, V bias) {
  const V h = x + residual;
  const V variance = max(mean(square(h), {-1}) - square(mean(h, {-1})), 0);
  return swish(centred(h) / sqrt(variance + 1e-5) * weight + bias);
}

Tensors block_inputs(const Extents& shape, DType dtype = DType::f32) {
  return {normal(shape, dtype), normal(shape, dtype, 2), normal({shape.back()}, dtype),
          normal({shape.back()}, dtype)};
}

V mlp(V x, V up, V down) { return matmul(call("relu", {matmul(x, up)}), down); }

Tensors mlp_inputs(DType dtype) {
  return {normal({40, 48}, dtype), normal({48, 96}, dtype, 0.1), normal({96, 24}, dtype, 0.1)};
}

TEST_CASE("a one-pass variance inside a block fails, and honest forms pass", "[traced]") {
  for (const Extents& shape : {Extents{4, 64, 256}, Extents{2, 40}}) {
    const Tensors inputs = block_inputs(shape);
    require_verdict(compare(block, block, inputs), Verdict::pass);
    require_verdict(compare(two_pass_block, block, inputs), Verdict::pass);
    const Report faulty = compare(one_pass_block, block, inputs);
    require_verdict(faulty, Verdict::fail);
    CHECK_THAT(first_finding(faulty).cause, mentions("one-pass variance"));
  }
}

TEST_CASE("f64 and second derivatives are judged too", "[traced]") {
  const Tensors inputs = block_inputs({5, 12}, DType::f64);
  require_verdict(compare(two_pass_block, block, inputs, {.grad = 2}), Verdict::pass);
  require_verdict(compare(one_pass_block, block, inputs), Verdict::fail);
}

TEST_CASE("an unstable reference gets a warning of its own", "[traced]") {
  const Report report = compare(two_pass_block, one_pass_block, block_inputs({16, 64}), {.grad = 0});
  require_verdict(report, Verdict::warn);
  CHECK(report.rules.at(0).findings.at(0).symptom == Symptom::unstable_reference);
}

TEST_CASE("rounded intermediates are a warning until they are declared", "[traced]") {
  for (const DType dtype : {DType::bf16, DType::f16}) {
    require_verdict(compare(block, block, block_inputs({32, 64}, dtype)), Verdict::warn);
    require_verdict(compare(mlp, mlp, mlp_inputs(dtype)), Verdict::warn);
  }
  require_verdict(compare(two_pass_block, block, block_inputs({32, 64}, DType::bf16)), Verdict::warn);
  // Its squares overflow f16, which the reference's do not.
  require_verdict(compare(two_pass_block, block, block_inputs({32, 64}, DType::f16)), Verdict::fail);
  const Tensors inputs = mlp_inputs(DType::bf16);
  require_verdict(compare(mlp, mlp, inputs, {.assume = {"intermediates=bf16"}}), Verdict::pass);
  require_verdict(compare([](V x, V up, V down) { return mlp(x, up, down) * 1.1; }, mlp, inputs),
                  Verdict::fail);
}

TEST_CASE("a product of rounded operands fails unless that is assumed", "[traced]") {
  const auto coarse = [](V x, V up, V down) {
    const auto rounded = [](V v) { return convert(convert(v, DType::bf16), DType::f32); };
    return mlp(rounded(x), rounded(up), rounded(down));
  };
  const Tensors inputs = mlp_inputs(DType::f32);
  require_verdict(compare(mlp, mlp, inputs), Verdict::pass);
  require_verdict(compare(coarse, mlp, inputs, {.grad = 0}), Verdict::fail);
  require_verdict(compare(coarse, mlp, inputs, {.grad = 0, .assume = {"matmul=bf16"}}), Verdict::pass);
}

TEST_CASE("masked attention passes, and fails without its shift or its mask", "[traced]") {
  const Tensors inputs{normal({5, 12, 8}), normal({5, 16, 8}), normal({5, 16, 6}),
                       drawn(DType::boolean, {12, 16}, [](Random& random) { return random.below(4); })};
  const auto scores = [](V q, V k, V mask) {
    return where(mask, matmul(q, matrix_transpose(k)) * 0.35, -HUGE_VAL);
  };
  const auto attention = [=](V q, V k, V v, V mask) {
    return matmul(call("softmax", {scores(q, k, mask)}), v);
  };
  const auto divides_late = [=](V q, V k, V v, V mask) {
    const V e = exp(scores(q, k, mask) - stop_gradient(amax(scores(q, k, mask), {-1})));
    return matmul(e, v) / sum(e, {-1});
  };
  const auto unshifted = [=](V q, V k, V v, V mask) {
    const V e = exp(scores(q, k, mask));
    return matmul(e / sum(e, {-1}), v);
  };
  const auto unmasked = [=](V q, V k, V v, V mask) { return attention(q, k, v, mask | !mask); };
  require_verdict(compare(attention, attention, inputs), Verdict::pass);
  require_verdict(compare(divides_late, attention, inputs), Verdict::pass);
  require_verdict(compare(unshifted, attention, inputs), Verdict::fail);
  require_verdict(compare(unmasked, attention, inputs), Verdict::fail);
}

TEST_CASE("a mask that is computed from positions is never in doubt", "[traced]") {
  const auto blocks = [](double length) {
    return [length](V x) {
      const TensorType type{DType::f64, x.shape()};
      const V ahead = floor(iota(x.builder(), type, 1) / length) - floor(iota(x.builder(), type, 0) / length);
      return call("softmax", {where(ahead <= 0, x, -HUGE_VAL)});
    };
  };
  require_verdict(compare(blocks(3), blocks(3), {normal({12, 12})}), Verdict::pass);
  require_verdict(compare(blocks(4), blocks(3), {normal({12, 12})}), Verdict::fail);
}

TEST_CASE("labels are drawn from the whole range that their gather allows", "[traced]") {
  const Tensors inputs{normal({30, 50}),
                       drawn(DType::i64, {30, 1}, [](Random& random) { return random.below(3); })};
  const auto loss = [](V logits, V labels) {
    return -mean(gather(call("log_softmax", {logits}), 1, labels), {0});
  };
  const auto misses_last = [=](V logits, V labels) {
    return loss(logits, convert(min(convert(labels, DType::f32), 48), DType::i64));
  };
  require_verdict(compare(loss, loss, inputs), Verdict::pass);
  require_verdict(compare(misses_last, loss, inputs), Verdict::fail);
}

TEST_CASE("a reference may compute with integers", "[traced]") {
  const Tensors inputs{normal({6, 9}),
                       drawn(DType::i64, {6, 4}, [](Random& random) { return random.below(8); })};
  const auto next = [](V x, V index) { return gather(x, 1, index + 1); };
  const auto through_floats = [](V x, V index) {
    return gather(x, 1, convert(convert(index, DType::f32) + 1, DType::i64));
  };
  const Report report = compare(through_floats, next, inputs);
  require_verdict(report, Verdict::pass);
  CHECK(report.rules.back().notes.empty());
}

TEST_CASE("each output is judged, and only the gradients that are asked for", "[traced]") {
  const Tensors inputs{normal({20, 33}), normal({33}, DType::f64)};
  const auto both = [](double eps) {
    return [eps](V x, V weight) {
      const V scale = 1 / sqrt(mean(square(x), {-1}) + eps);
      return Values{x * convert(weight, DType::f32), x > 0, scale};
    };
  };
  require_verdict(compare(both(1e-6), both(1e-6), inputs, {}, 1), Verdict::pass);
  const Report report = compare(both(1e-5), both(1e-6), inputs, {}, 1);
  CHECK(first_finding(report).sample->output == "y2");
  CHECK(first_finding(report, 1).sample->output == "da");
}

TEST_CASE("inputs stay where the reference is defined", "[traced]") {
  const auto positive = [](Random& random) { return random.uniform(0.5, 2); };
  const Tensors inputs{normal({9, 20}), drawn(DType::f32, {20}, positive)};
  const auto scaled = [](V x, V variance) { return x / sqrt(variance); };
  const Report report = compare(scaled, scaled, inputs);
  require_verdict(report, Verdict::pass);
  CHECK(report.results[1].inputs_unjudged == 0);
}

TEST_CASE("a tie for a maximum may be broken in any way", "[traced]") {
  const auto pooled = [](V x) { return amax(x * 3, {-1}); };
  const auto first_wins = [](V x) {
    const V place = iota(x.builder(), x.type(), -1);
    const V first = -amax(where(equal(x, amax(x, {-1})), -place, -9), {-1});
    return gather(x, -1, convert(first, DType::i64)) * 3 + stop_gradient(amax(x, {-1})) * 0;
  };
  require_verdict(compare(first_wins, pooled, {normal({24, 10})}), Verdict::pass);
}

TEST_CASE("an elementwise graph is swept, at its example's shape alone", "[traced]") {
  const Tensors inputs{normal({8, 512})};
  const auto naive = [](V x) { return x * exp(x) / (1 + exp(x)); };
  require_verdict(compare(swish, swish, inputs, {.quick = true}), Verdict::pass);
  const Report report = compare(naive, swish, inputs, {.quick = true});
  require_verdict(report, Verdict::fail);
  CHECK(first_finding(report).ranges.back().low > 80);
  const auto gated = [](V x, V gate) { return x * sigmoid(gate); };
  require_verdict(compare(gated, gated, {inputs[0], inputs[0]}, {.quick = true}, 1), Verdict::pass);
}

TEST_CASE("a graph comes apart into as many rows as it keeps independent", "[traced]") {
  const Tensors x{normal({2, 3, 4})};
  const auto rows_of = [](const Graph& graph) { return independent_rows(builtin_catalogue(), graph); };
  CHECK(rows_of(trace([](V v) { return linear_scan(v, v, 1); }, x)) == 2);
  CHECK(rows_of(trace([](V v) { return gather(running_max(v, 2), 2, argsort(v, 2)); }, x)) == 6);
  CHECK(rows_of(trace(centred, x)) == 6);
  CHECK(rows_of(trace([](V v) { return matmul(v, matrix_transpose(v)); }, x)) == 2);
  CHECK(rows_of(trace([](V v) { return v - mean(v, {0}); }, x)) == 1);
  CHECK(rows_of(trace([](V v) { return v * iota(v.builder(), v.type(), 1); }, x)) == 2);
  CHECK(rows_of(trace([](V v) { return centred(reshape(v, {6, 4})); }, x)) == 6);
}

TEST_CASE("a large input is judged in full on a few rows, or refused", "[traced]") {
  const Tensors inputs = block_inputs({2048, 128});
  const CheckOptions tight{.reference_bytes = 8 << 20};
  const Report report = compare(block, block, inputs, tight);
  require_verdict(report, Verdict::pass);
  CHECK_THAT(report.results[0].notes.at(0), mentions("repeats to fill all 2048"));

  const auto one_row_off = [](V x, V residual, V weight, V bias) {
    const V y = block(x, residual, weight, bias);
    return where(equal(iota(x.builder(), x.type(), 0), 1777), y * 1.001, y);
  };
  CHECK(first_finding(compare(one_row_off, block, inputs, tight)).sample->index[0] == 1777);

  const auto by_columns = [](V x) { return x - mean(x, {0}); };
  CHECK_THROWS_WITH(compare(by_columns, by_columns, {inputs[0]}, tight), mentions("may take 8 MiB"));
}

TEST_CASE("a subject that takes strides is given them", "[traced]") {
  const Tensors inputs = mlp_inputs(DType::f32);
  Subject subject = local_subject("kernel", Device::cpu, 0, [&] {
    return [honest = eager(mlp, inputs, 0, 0).make()](const Call& call) {
      Tensors operands(call.inputs.begin(), call.inputs.end());
      operands[1].strides = row_major_strides(operands[1].sizes);
      honest({call.op, call.attributes, call.order, operands, call.outputs});
    };
  });
  CHECK(check_against(mlp, subject, inputs, 0).verdict() == Verdict::pass);
  subject.abilities.strides = true;
  CHECK_THAT(first_finding(check_against(mlp, subject, inputs, 0)).cause, mentions("strides"));
}

TEST_CASE("what a subject or the progress callback throws to stop the run passes through", "[traced]") {
  struct Interrupt {};
  const Tensors inputs = mlp_inputs(DType::f32);
  const Subject subject =
      local_subject("kernel", Device::cpu, 0, [] { return [](const Call&) { throw Interrupt{}; }; });
  CHECK_THROWS_AS(check_against(mlp, subject, inputs, 0), Interrupt);
  const auto stop = [](const std::string&, double done) {
    if (done > 0) throw std::runtime_error("stopped");
  };
  CHECK_THROWS_WITH(compare(mlp, mlp, inputs, {.progress = stop}), "stopped");
}

TEST_CASE("a request that does not fit the trace is refused", "[traced]") {
  const Tensors inputs{normal({3, 4})};
  Catalogue catalogue = builtin_catalogue();
  CHECK_THROWS_WITH(add_traced(catalogue, "f", trace(centred, inputs), {normal({4, 3})}, {true}),
                    mentions("the example of a is"));
  CHECK_THROWS_WITH(compare(centred, centred, inputs, {.shapes = {{8, 8}}}),
                    mentions("shapes and dtypes of its examples"));
}

}  // namespace
}  // namespace prim
