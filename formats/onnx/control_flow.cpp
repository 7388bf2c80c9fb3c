// If, Loop and Scan.
#include "prim/primitives/control_flow.h"

#include "prim/formats/onnx/rules.h"

namespace prim::onnx {
namespace {

using arrays::spliced;
using Types = std::vector<TensorType>;

Values part(const Values& all, size_t first, size_t count = SIZE_MAX) {
  const auto begin = all.begin() + static_cast<ptrdiff_t>(first);
  return {begin, begin + static_cast<ptrdiff_t>(std::min(count, all.size() - first))};
}

Types types_of(const Values& values) {
  Types types;
  for (const Value value : values) types.push_back(value.type());
  return types;
}

Values run_graph(const Frame& frame, const Subgraph& graph, const Values& inputs) {
  Wires wires;
  for (const Value input : inputs) wires.push_back({input});
  Values outputs;
  for (const Wire& wire : frame.inlined(graph, wires))
    outputs.push_back(frame.tensor(wire, graph.outputs[outputs.size()].name));
  return outputs;
}

Value as_condition(Value x) {
  if (x.dtype() != DType::boolean) fail("a condition is {}; it must be bool", to_string(x.type()));
  return reshaped(x, {});
}

// A condition's value, unless that hangs on a symbol or on data.
std::optional<bool> decided(const Frame& frame, Value condition) {
  const Known& known = frame.scope.known(condition);
  if (known.obstacle != Known::none || known.elements[0].is_symbolic()) return std::nullopt;
  return known.elements[0].number != 0;
}

Values branch(Call& c) {
  const Value condition = as_condition(c[0]);
  const std::array graphs{&c.graph("else_branch"), &c.graph("then_branch")};
  const auto chosen = [&](bool holds) { return run_graph(c.frame, *graphs[holds ? 1 : 0], {}); };
  if (const auto number = c.frame.scope.known.constant(condition)) return chosen(*number != 0);
  try {
    const auto region_for = [&](const Subgraph& graph) {
      return c.frame.region({},
                            [&](const Frame& inner, const Values&) { return run_graph(inner, graph, {}); });
    };
    const Region otherwise = region_for(*graphs[0]), then = region_for(*graphs[1]);
    const size_t cut = 1 + then.captures.size();
    return conditional(
        condition, joined({{condition}, then.captures, otherwise.captures}),
        [&](const Values& in) { return replay(in[0].builder(), then.graph, part(in, 1, cut - 1)); },
        [&](const Values& in) { return replay(in[0].builder(), otherwise.graph, part(in, cut)); });
  } catch (const Excessive&) {
    throw;
  } catch (const Error&) {
    // The branches may differ in shape, or one may make no sense for these inputs.
    const auto holds = decided(c.frame, condition);
    if (!holds) throw;
    return chosen(*holds);
  }
}

Value carried_like(Value next, Value start) {
  if (next.dtype() != start.dtype() || rank_of(next) != rank_of(start) ||
      (next.shape() != start.shape() && next.shape().count().as_constant() &&
       start.shape().count().as_constant()))
    fail("a carried value changes from {} to {}, which is unsupported", to_string(start.type()),
         to_string(next.type()));
  for (int64_t axis = 0; axis < rank_of(next); ++axis) {
    if ((next.shape()[axis] - start.shape()[axis]).as_constant().value_or(0) != 0)
      fail("a carried value grows from {} to {}, which is unsupported", to_string(start.type()),
           to_string(next.type()));
    next = fitted(next, axis, start.shape()[axis]);
  }
  return next;
}

class Loop {
 public:
  explicit Loop(Call& c) : c_(c), body_(c.graph("body")), states_(c.count() > 2 ? c.from(2) : Values()) {
    if (body_.inputs.size() != 2 + states_.size() || body_.outputs.size() < 1 + states_.size())
      fail("its body has {} inputs and {} outputs, for {} carried values", body_.inputs.size(),
           body_.outputs.size(), states_.size());
    if (c.has(0)) limit_ = reshaped(arrays::as_index(c[0]), {});
    condition_ = c.has(1) ? as_condition(c[1]) : c.scalar(DType::boolean, 1);
  }

  Values rolled() {
    bool is_counted = false;
    const bool collects = body_.outputs.size() > 1 + states_.size();
    const Region step = c_.frame.region(types_of(joined({{c_.scalar(DType::i64, 0)}, states_})),
                                        [&](const Frame& inner, const Values& in) {
                                          Values results = turn(inner, in[0], part(in, 1));
                                          for (size_t i = 0; i < states_.size(); ++i)
                                            results[1 + i] = carried_like(results[1 + i], states_[i]);
                                          is_counted = inner.scope.known.constant(results[0]) == 1.0;
                                          return collects ? part(results, 1) : results;
                                        });
    if (collects) {
      if (!is_counted || !limit_.exists() || decided(c_.frame, condition_) != true)
        unsupported("scan outputs are unsupported where data decides the number of steps");
      return scan(c_.builder, step, states_, greatest(c_.size(0), 0));
    }
    if (!limit_.exists() && is_counted && decided(c_.frame, condition_) == true) fail("it never ends");
    const size_t carried = 2 + states_.size();
    const Values results = loop(
        joined({{condition_, c_.scalar(DType::i64, 0)}, states_}),
        joined({{limit_.exists() ? limit_ : condition_}, step.captures}),
        [&](const Values& in) { return limit_.exists() ? in[0] & (in[1] < in[carried]) : in[0]; },
        [&](const Values& in) {
          Values next =
              replay(in[0].builder(), step.graph, joined({part(in, 1, carried - 1), part(in, carried + 1)}));
          next.insert(next.begin() + 1, in[1] + 1);
          return next;
        });
    return part(results, 2);
  }

  // For a loop whose shapes change from step to step. Nothing if it is not known when it ends.
  std::optional<Values> unrolled() {
    const Known& limit = c_.frame.scope.known(limit_.exists() ? limit_ : c_.scalar(DType::f64, HUGE_VAL));
    if (limit.obstacle != Known::none || limit.elements[0].is_symbolic()) return std::nullopt;
    std::vector<Values> slices(body_.outputs.size() - 1 - states_.size());
    for (int64_t i = 0; static_cast<double>(i) < limit.elements[0].number; ++i) {
      const auto goes_on = decided(c_.frame, condition_);
      if (!goes_on) return std::nullopt;
      if (!*goes_on) break;
      c_.frame.importer.spend();
      const Values results = turn(c_.frame, size_value(c_.builder, i), states_);
      condition_ = results[0];
      states_ = part(results, 1, states_.size());
      for (size_t k = 0; k < slices.size(); ++k) slices[k].push_back(results[1 + states_.size() + k]);
    }
    for (const Values& steps : slices) {
      if (steps.empty()) return std::nullopt;
      states_.push_back(applied("stack", steps, {{"dim", int64_t{0}}})[0]);
    }
    return states_;
  }

 private:
  // The next condition, the next states, and the slices.
  Values turn(const Frame& frame, Value number, const Values& states) const {
    const auto as_declared = [&](Value x, size_t i) {
      return body_.inputs[i].shape && body_.inputs[i].shape->size() == 1 ? reshape(x, {1}) : x;
    };
    const Value holds = full(frame.scope.builder, {DType::boolean, {}}, 1);
    Values results =
        run_graph(frame, body_, joined({{as_declared(number, 0), as_declared(holds, 1)}, states}));
    results[0] = as_condition(results[0]);
    return results;
  }

  Call& c_;
  const Subgraph& body_;
  Values states_;
  Value limit_, condition_;
};

Values repeat(Call& c) {
  Loop loop(c);
  try {
    return loop.rolled();
  } catch (const Excessive&) {
    throw;
  } catch (const Error&) {
    const auto results = loop.unrolled();
    if (!results) throw;
    return *results;
  }
}

Values scan_over(Call& c) {
  if (c.opset < 9) unsupported("the form of opset 8, with a batch axis, is unsupported");
  const Subgraph& body = c.graph("body");
  const Values inputs = c.from(0);
  const int64_t scanned = c.integer("num_scan_inputs"), carried = std::ssize(inputs) - scanned;
  const int64_t collected = std::ssize(body.outputs) - carried;
  if (scanned < 1 || carried < 0 || collected < 0)
    fail("num_scan_inputs {} does not fit its inputs and its body", scanned);
  const auto listed = [&](std::string_view name, int64_t count) {
    Axes values = c.integers(name, Axes(count, 0));
    if (std::ssize(values) != count) fail("{} has {} entries, but must have {}", name, values.size(), count);
    return values;
  };
  const Axes in_axes = listed("scan_input_axes", scanned),
             in_reversed = listed("scan_input_directions", scanned),
             out_axes = listed("scan_output_axes", collected),
             out_reversed = listed("scan_output_directions", collected);
  const Values states = part(inputs, 0, carried);
  Values sequences;
  for (int64_t i = 0; i < scanned; ++i) {
    const Value x = move_axis(inputs[carried + i], in_axes[i], 0);
    sequences.push_back(
        fitted(in_reversed[i] != 0 ? flip(x, 0) : x, 0, (i == 0 ? x : sequences[0]).shape()[0]));
  }
  const Region step = c.frame.region(
      types_of(joined({{c.scalar(DType::i64, 0)}, states})), [&](const Frame& inner, const Values& in) {
        Values operands = part(in, 1);
        for (const Value x : sequences)
          operands.push_back(reshape(take_slices(inner.scope.local(x), 0, in[0]), spliced(x, 0, 1, {})));
        Values results = run_graph(inner, body, operands);
        for (size_t i = 0; i < states.size(); ++i) results[i] = carried_like(results[i], states[i]);
        return results;
      });
  Values results = scan(c.builder, step, states, sequences[0].shape()[0]);
  for (int64_t i = 0; i < collected; ++i) {
    Value& y = results[carried + i];
    y = move_axis(out_reversed[i] != 0 ? flip(y, 0) : y, 0, out_axes[i]);
  }
  return results;
}

}  // namespace

// Each slice is added to its row of a stack that starts as -0, which changes no number.
Values scan(Builder& builder, const Region& step, const Values& states, const Dim& count) {
  Values stacks;
  for (const ValueId id : std::span(step.graph.outputs).subspan(states.size())) {
    const TensorType& type = step.graph.types[id];
    Dims dims{count};
    dims.insert(dims.end(), type.shape.dims().begin(), type.shape.dims().end());
    stacks.push_back(full(builder, {type.dtype, Shape(dims)}, is_float(type.dtype) ? -0.0 : 0.0));
  }
  const size_t first = 1 + states.size(), carried = first + stacks.size();
  const Values results = loop(
      joined({{size_value(builder, 0)}, states, stacks}),
      joined({{size_value(builder, count)}, step.captures}),
      [&](const Values& in) { return in[0] < in[carried]; },
      [&](const Values& in) {
        Values next = joined(
            {{in[0] + 1},
             replay(in[0].builder(), step.graph, joined({part(in, 0, first), part(in, carried + 1)}))});
        for (size_t i = first; i < carried; ++i) {
          const Value row = reshape(next[i], with_size(in[i].shape(), 0, 1));
          next[i] = row.dtype() == DType::boolean ? where(equal(places(in[i], 0), in[0]), row, in[i])
                                                  : scatter_add(in[i], 0, broadcast(in[0], row.shape()), row);
        }
        return next;
      });
  return part(results, 1);
}

Rules control_flow_rules() { return {{"If", branch}, {"Loop", repeat}, {"Scan", scan_over}}; }

}  // namespace prim::onnx
