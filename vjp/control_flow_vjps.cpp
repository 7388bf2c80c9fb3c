#include "prim/vjp/control_flow_vjps.h"

#include "prim/primitives/control_flow.h"
#include "prim/vjp/reverse.h"

namespace prim {
namespace {

using Flags = std::vector<bool>;

Values chosen(const Values& values, const Flags& flags) {
  Values some;
  for (size_t i = 0; i < values.size(); ++i) {
    if (flags[i]) some.push_back(values[i]);
  }
  return some;
}

// The reverse of `chosen`, with absent values between.
Values spread(const Values& some, const Flags& flags) {
  Values all;
  auto next = some.begin();
  for (const bool flag : flags) all.push_back(flag ? *next++ : Value());
  return all;
}

// Deals a region's inputs out, from the front.
class Dealer {
 public:
  explicit Dealer(const Values& values) : next_(values.begin()), end_(values.end()) {}

  Value one() { return *next_++; }
  Values some(size_t count) {
    next_ += static_cast<ptrdiff_t>(count);
    return {next_ - static_cast<ptrdiff_t>(count), next_};
  }
  Values rest() const { return {next_, end_}; }

 private:
  Values::const_iterator next_, end_;
};

// The region runs again, and only the branch that was taken adds to a gradient.
Values conditional_vjp(const Node& node, const Values& operands, const Values& cotangents, Flags wanted) {
  const Values inputs(operands.begin() + 1, operands.end());
  wanted.erase(wanted.begin());
  Flags given;
  for (const Value cotangent : cotangents) given.push_back(cotangent.exists());
  const auto through = [&](const Graph& region) -> Body {
    return [&](const Values& in) {
      Dealer dealer(in);
      const Values own = dealer.some(inputs.size()), by = chosen(own, wanted);
      return or_zeros(gradients(replay(in[0].builder(), region, own), spread(dealer.rest(), given), by), by);
    };
  };
  const Values slopes = conditional(operands[0], joined({inputs, chosen(cotangents, given)}),
                                    through(*node.regions[0]), through(*node.regions[1]));
  return joined({{Value()}, spread(slopes, wanted)});
}

// By carried value: whether it has a cotangent, or leads through floats to one that has in a later turn. The
// others must be left out and not given zeros, which an infinite slope would turn into NaN: a residual norm
// that only the condition reads has one where it reaches 0.
Flags leading_to(const Graph& body, const Values& cotangents) {
  Flags leads(body.types.size(), false), found;
  for (const Value cotangent : cotangents) found.push_back(cotangent.exists());
  found.resize(body.outputs.size(), false);
  for (Flags before; before != found;) {
    before = found;
    for (size_t i = 0; i < found.size(); ++i) leads[body.outputs[i]] = leads[body.outputs[i]] || found[i];
    for (auto node = body.nodes.rbegin(); node != body.nodes.rend(); ++node) {
      if (is(*node->op, Primitive::stop_gradient) ||
          std::ranges::none_of(node->results, [&](ValueId id) { return leads[id]; }))
        continue;
      for (const ValueId id : node->operands) leads[id] = is_float(body.types[id].dtype);
    }
    for (size_t i = 0; i < found.size(); ++i) found[i] = found[i] || leads[body.inputs[i]];
  }
  return found;
}

// A loop's turns are undone last first, and each needs the values that it began with. Those are not stored,
// since no shape may depend on the number of turns. They are found again from `levels` checkpoints: the turns
// are cut into b stretches, each of those into b, and so on, with b^levels >= n. That takes about n b levels
// / 2 more turns.
class LoopGradient {
 public:
  LoopGradient(const Node& node, const Values& operands, const Values& cotangents, Flags wanted)
      : test_(*node.regions[0]),
        body_(*node.regions[1]),
        carried_(node.results.size()),
        flows_(std::move(wanted)) {
    const Flags leads = leading_to(body_, cotangents);
    for (size_t i = 0; i < carried_; ++i) flows_[i] = leads[i] && is_float(operands[i].dtype());
  }

  Values run(const Values& operands, Values cotangents) const {
    cotangents.resize(operands.size());
    const Value turns = count_turns(operands);
    const Value base = floor(sqrt(sqrt(max(turns - 1, 0)))) + 1;
    const Values slopes = or_zeros(chosen(cotangents, flows_), chosen(operands, flows_));
    return spread(undo(levels, operands, turns, base, slopes), flows_);
  }

 private:
  static constexpr int levels = 4;

  // Counts are f64, which has floor and division on every target.
  static Value zero(Value beside) { return full(beside.builder(), {DType::f64, {}}, 0); }

  // `operands`, after turns for as long as `goes_on` holds of the count so far. The count comes first.
  Values advance(const Values& operands, const Values& extra,
                 const std::function<Value(const Values&)>& goes_on) const {
    Dealer given(operands);
    const Values carried = given.some(carried_), fixed = given.rest();
    const Values after =
        loop(joined({{zero(operands[0])}, carried}), joined({fixed, extra}), goes_on, [&](const Values& in) {
          Dealer dealer(in);
          const Value count = dealer.one() + 1;
          return joined({{count}, replay(count.builder(), body_, dealer.some(operands.size()))});
        });
    return joined({after, fixed});
  }

  Value count_turns(const Values& operands) const {
    const auto goes_on = [&](const Values& in) {
      return replay(in[0].builder(), test_, std::span(in).subspan(1))[0];
    };
    return stop_gradient(advance(operands, {}, goes_on)[0]);
  }

  // The slopes before `turns` turns from `operands`, given those after. There are at most base^level turns.
  Values undo(int level, const Values& operands, Value turns, Value base, const Values& slopes) const {
    if (level == 0) return undo_one(operands, slopes);
    const Values after = loop(
        joined({{turns}, slopes}), joined({{base}, operands}), [](const Values& in) { return in[0] > 0; },
        [&](const Values& in) {
          Dealer dealer(in);
          const Value left = dealer.one();
          const Values so_far = dealer.some(slopes.size());
          const Value own_base = dealer.one();
          Value stretch = full_like(left, 1);
          for (int k = 1; k < level; ++k) stretch = stretch * own_base;
          const Value start = stop_gradient(floor((left - 1) / stretch) * stretch);
          const Values there =
              advance(dealer.rest(), {start}, [](const Values& all) { return all[0] < all.back(); });
          return joined(
              {{start}, undo(level - 1, {there.begin() + 1, there.end()}, left - start, own_base, so_far)});
        });
    return {after.begin() + 1, after.end()};
  }

  // What the loop only reads gathers a gradient from every turn.
  Values undo_one(const Values& operands, const Values& slopes) const {
    const Values all = spread(slopes, flows_), by = chosen(operands, flows_);
    Values found = spread(
        gradients(replay(operands[0].builder(), body_, operands), Dealer(all).some(carried_), by), flows_);
    for (size_t i = carried_; i < found.size(); ++i)
      found[i] = found[i].exists() ? all[i] + found[i] : all[i];
    return or_zeros(chosen(found, flows_), by);
  }

  const Graph& test_;
  const Graph& body_;
  size_t carried_;
  Flags flows_;  // by operand
};

}  // namespace

Values control_flow_vjp(const Node& node, const Values& operands, const Values& cotangents,
                        const Flags& wanted) {
  if (is(*node.op, Primitive::conditional)) return conditional_vjp(node, operands, cotangents, wanted);
  return LoopGradient(node, operands, cotangents, wanted).run(operands, cotangents);
}

}  // namespace prim
