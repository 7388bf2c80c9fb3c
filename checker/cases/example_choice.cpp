#include "prim/checker/cases/example_choice.h"

#include <algorithm>

#include "prim/checker/problem.h"
#include "prim/checker/request.h"
#include "prim/vjp/reverse.h"

namespace prim {
namespace {

// The reference holds some dozens of arrays of doubles, each as large as the case.
constexpr int64_t most_elements = 1 << 21;

Attributes overridden(Attributes attributes, const Attributes& by) {
  for (const auto& [name, value] : by) attributes.set(name, value);
  return attributes;
}

bool fixes_values(const Example& example) {
  return std::ranges::any_of(example.values, [](const Tensor& values) { return values.data != nullptr; });
}

// Each size that another input shares with the first changes with it.
Example resized(Example example, const Extents& first) {
  const Extents old = example.shapes[0];
  for (Extents& shape : example.shapes) {
    if (shape == old) {
      shape = first;
      continue;
    }
    for (size_t axis = 0; axis < shape.size() && old.size() == first.size(); ++axis) {
      const auto* same = shape.size() == old.size() && shape[axis] == old[axis]
                             ? old.begin() + axis
                             : std::ranges::find(old, shape[axis]);
      if (same != old.end()) shape[axis] = first[same - old.begin()];
    }
  }
  for (Tensor& values : example.values) values = {.dtype = values.dtype};
  return example;
}

class Chooser {
 public:
  Chooser(const Catalogue& catalogue, const Op& op, const Attributes& given)
      : catalogue_(catalogue), op_(op), given_(given) {}

  std::vector<Example> varied() {
    std::vector<Example> chosen = given_.empty() ? op_.examples : fitting([&](const Example& example) {
      return overridden(example.attributes, given_);
    });
    const auto plain = std::ranges::find_if_not(chosen, fixes_values);
    if (plain == chosen.end()) return chosen;
    Example trial = *plain;
    for (Attributes& attributes : attribute_trials(op_, trial.attributes)) {
      trial.attributes = std::move(attributes);
      if (std::ranges::count(chosen, trial.attributes, &Example::attributes) == 0 && fits(trial))
        chosen.push_back(trial);
    }
    return chosen;
  }

  // The defaults, if they fit any example: a reshape's do not.
  std::vector<Example> alike() {
    std::vector<Example> chosen = fitting([&](const Example&) { return given_; });
    if (!chosen.empty()) return chosen;
    return fitting([&](const Example&) { return overridden(op_.examples[0].attributes, given_); });
  }

  std::vector<Example> at(std::span<const Extents> shapes) {
    if (Example whole{{shapes.begin(), shapes.end()}, given_}; shapes.size() > 1 && fits(whole))
      return {whole};
    std::vector<Example> chosen;
    for (const Extents& shape : shapes) {
      const std::optional<Example> example = with_first(shape);
      if (!example) return {};
      chosen.push_back(*example);
    }
    return chosen;
  }

  std::string refusal;  // why the first example that did not fit did not

 private:
  bool fits(const Example& example) {
    try {
      graph_of(catalogue_, op_, signature(op_, DType::f32, example.shapes, example.values),
               example.attributes);
      return true;
    } catch (const Error& error) {
      if (refusal.empty()) refusal = error.what();
      return false;
    }
  }

  // Fixed values were chosen for the example's own attributes, so they meet others only as a last resort.
  std::vector<Example> fitting(const std::function<Attributes(const Example&)>& attributes_for) {
    std::vector<Example> sure;
    std::vector<Example> unsure;
    for (Example example : op_.examples) {
      const Attributes own = complete_attributes(op_, example.attributes, DType::f32);
      example.attributes = attributes_for(example);
      if (!fits(example)) continue;
      const bool changed = !(complete_attributes(op_, example.attributes, DType::f32) == own);
      (changed && fixes_values(example) ? unsure : sure).push_back(std::move(example));
    }
    return sure.empty() ? unsure : sure;
  }

  std::optional<Example> with_first(const Extents& shape) {
    refusal.clear();
    for (const bool own_attributes : {false, true}) {
      for (const Example& declared : op_.examples) {
        Example example = resized(declared, shape);
        example.attributes = own_attributes ? overridden(declared.attributes, given_) : given_;
        if (example.shapes[0] == shape && fits(example)) return example;
      }
    }
    return std::nullopt;
  }

  const Catalogue& catalogue_;
  const Op& op_;
  const Attributes& given_;
};

}  // namespace

std::vector<Example> chosen_examples(const Catalogue& catalogue, const Op& op, const Attributes& given,
                                     std::span<const Extents> shapes, bool varied) {
  if (op.examples.empty()) fail("{}: it declares no example to be checked on", op.name);
  Chooser chooser(catalogue, op, given);
  std::vector<Example> chosen =
      !shapes.empty() ? chooser.at(shapes) : (varied ? chooser.varied() : chooser.alike());
  if (chosen.empty()) {
    fail("{}; no example of {} fits, so give one --shape per input, and the attributes that go with them",
         chooser.refusal, op.name);
  }
  for (const Example& example : chosen) {
    if (element_count(example) > most_elements)
      fail("{}: an input of a general op may have at most {} elements in a check", op.name, most_elements);
  }
  return chosen;
}

int64_t element_count(const Example& example) {
  int64_t most = 0;
  for (const Extents& shape : example.shapes) most = std::max(most, element_count(shape));
  return most;
}

std::vector<size_t> other_input_counts(const Op& op) {
  std::vector<size_t> counts;
  for (size_t count = op.required_inputs(); count < op.inputs.size(); ++count) counts.push_back(count);
  if (op.inputs.back().repeats) counts.push_back(op.inputs.size() + 2);
  return counts;
}

}  // namespace prim
