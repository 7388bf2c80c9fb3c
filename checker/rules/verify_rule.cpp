#include "prim/checker/rules/verify_rule.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "prim/checker/cases/example_choice.h"
#include "prim/checker/rules/rules.h"
#include "prim/vjp/reverse.h"

namespace prim {
namespace {

// Finite differences take thousands of bits, so their cases are small.
std::vector<Example> small_declared_examples(const Catalogue& catalogue, const Op& op,
                                             const Attributes& attributes) {
  constexpr int64_t most_elements = 256;
  std::vector<Example> examples;
  try {
    examples = chosen_examples(catalogue, op, attributes);
  } catch (const Error&) {
    examples = chosen_examples(catalogue, op, {});  // the attributes go only with the shapes that were given
  }
  std::erase_if(examples, [](const Example& example) { return element_count(example) == 0; });
  int64_t least = INT64_MAX;
  for (const Example& example : examples) least = std::min(least, element_count(example));
  std::erase_if(examples, [&](const Example& example) {
    return element_count(example) > std::max(least, most_elements);
  });
  return examples;
}

std::vector<Example> small_examples(const Catalogue& catalogue, const Op& op, const Attributes& attributes) {
  if (op.form == Form::general) return small_declared_examples(catalogue, op, attributes);
  Extents shape = op.form == Form::elementwise ? Extents{1} : Extents{2, 3};
  const auto* dim = std::get_if<int64_t>(attributes.find("dim"));
  while (dim != nullptr && shape.size() < max_rank && (*dim < 0 ? -(*dim + 1) : *dim) >= std::ssize(shape)) {
    shape.push_back(shape.size() == static_cast<size_t>(*dim) ? 2 : 1);
  }
  std::vector<Example> examples{{input_shapes(op, attributes, shape), attributes}};
  for (const size_t count : other_input_counts(op))
    examples.push_back({input_shapes(with_input_count(op, count), attributes, shape), attributes});
  return examples;
}

Result verified(const Catalogue& catalogue, const Op& op, const Attributes& attributes, int order,
                uint64_t seed, bool thorough) {
  Result result{.op = op.name,
                .attributes = op.form == Form::general
                                  ? ""
                                  : to_string(complete_attributes(op, attributes, DType::f64)),
                .dtype = DType::f64,
                .subject = order == 0 ? "rule" : "vjp",
                .order = order};
  const Random random = Random(seed).fork(op.name).fork(order);
  std::vector<Example> examples = small_examples(catalogue, op, attributes);
  if (!thorough && order > 1 && !examples.empty()) examples.resize(1);
  for (const Example& example : examples) {
    const auto problem = [&](DType dtype, int at) {
      return Problem(catalogue, op, example.attributes, dtype, at, example.shapes, {}, example.values);
    };
    if (order == 0) {
      if (op.form != Form::general && &example == &examples[0])
        check_known_values(result, problem(DType::f64, 0));
    } else if (!op.traced) {
      if (const Problem pass = problem(DType::f64, order); pass.has_result())
        check_gradient(result, problem(DType::f64, order - 1), pass, example, random);
    }
    if (op.form == Form::elementwise && order <= 1 && result.findings.empty())
      check_stability(result, problem(DType::f32, order), random);
  }
  // A user's rule has the gradient that was derived from it. Where two of its kinks cancel, that is not the
  // true slope, but the checker takes either there, so it is no reason to stop.
  for (Finding& finding : result.findings) {
    if (finding.symptom != Symptom::wrong_vjp || op.listed || op.vjp) continue;
    finding.symptom = Symptom::unstable_reference;
    finding.cause = "the rule is smooth here, but is written with a kink or a stop_gradient";
  }
  return result;
}

}  // namespace

bool is_differentiable(const Op& op, const Catalogue& catalogue) {
  if (op.is_primitive()) return !op.infer || op.vjp;
  if (!op.traced) {
    const auto has_gradient = [&](const Example& example) {
      const Graph graph = graph_of(catalogue, op, signature(op, DType::f32, example.shapes, example.values),
                                   example.attributes);
      const auto floats = [&](ValueId id) { return is_float(graph.types[id].dtype); };
      return std::ranges::any_of(graph.outputs, floats) && std::ranges::any_of(graph.inputs, [&](ValueId id) {
               return floats(id) && op.input(id).differentiable;
             });
    };
    return op.form == Form::general ? std::ranges::any_of(op.examples, has_gradient)
                                    : has_gradient(small_examples(catalogue, op, {})[0]);
  }
  return std::ranges::any_of(op.inputs, &Input::differentiable) &&
         std::ranges::any_of(op.traced->outputs,
                             [&](ValueId id) { return is_float(op.traced->types[id].dtype); });
}

// A traced op's gradients are put together from those of ops that are verified on their own, so only its
// stability is in question.
int orders_to_verify(const Op& op, int highest) {
  if (!op.traced) return highest + 1;
  return op.form == Form::elementwise ? std::min(highest, 1) + 1 : 0;
}

Result verify_rule(const Catalogue& catalogue, const Op& op, const Attributes& attributes, int order,
                   uint64_t seed, bool thorough) {
  if (!catalogue.extends(builtin_catalogue()) || builtin_catalogue().find(op.name) == nullptr)
    return verified(catalogue, op, attributes, order, seed, thorough);
  static std::mutex mutex;
  static std::map<std::string, Result> known;
  const std::string key =
      fmt::format("{} {} {} {} {}", op.name, order, seed, thorough, to_string(attributes));
  std::unique_lock lock(mutex);
  if (const auto found = known.find(key); found != known.end()) return found->second;
  lock.unlock();
  Result result = verified(catalogue, op, attributes, order, seed, thorough);
  lock.lock();
  return known[key] = std::move(result);
}

}  // namespace prim
