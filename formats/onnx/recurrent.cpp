// RNN, GRU and LSTM, each a loop over time.
#include "prim/formats/onnx/rules.h"
#include "prim/ir/text.h"
#include "prim/primitives/control_flow.h"

namespace prim::onnx {
namespace {

class Recurrence {
 public:
  explicit Recurrence(Call& c)
      : c_(c),
        gates_(c.is("LSTM")  ? 4
               : c.is("GRU") ? 3
                             : 1),
        batch_first_(c.flag("layout")),
        direction_(c.choice("direction", "forward reverse bidirectional")),
        directions_(direction_ == "bidirectional" ? 2 : 1),
        clip_(c.number("clip", HUGE_VAL)),
        resets_late_(c.is("GRU") && c.flag("linear_before_reset")) {
    for (const size_t i : {0, 1, 2}) require_rank(c.floats(i), 3, 3);
    x_ = time_first(widened(c[0]));
    hidden_ = c[2].shape()[2];
    if (c.has("hidden_size") && hidden_ != c.integer("hidden_size")) fail("hidden_size is not that of R");
    if (c.is("LSTM") && c.flag("input_forget")) unsupported("input_forget=1 is unsupported");
    if (c.opset < 7) c.accept("output_sequence");
    read_activations();
  }

  Values run() {
    std::vector<Values> parts(c_.is("LSTM") ? 3 : 2);
    for (int64_t d = 0; d < directions_; ++d) {
      Values results = one_way(d, d == 1 || direction_ == "reverse");
      std::rotate(results.begin(), results.end() - 1, results.end());
      for (size_t i = 0; i < parts.size(); ++i) parts[i].push_back(results[i]);
    }
    Values outputs;
    for (const Values& part : parts) {
      const int64_t axis = outputs.empty() ? 1 : 0;
      const Value all = applied("stack", part, {{"dim", axis}})[0];
      outputs.push_back(convert(batch_first_ ? move_axis(all, axis + 1, 0) : all, c_[0].dtype()));
    }
    return outputs;
  }

 private:
  void read_activations() {
    std::vector<std::string> usual;
    for (int64_t d = 0; d < directions_; ++d) {
      if (gates_ > 1) usual.emplace_back("Sigmoid");
      usual.insert(usual.end(), gates_ == 4 ? 2 : 1, "Tanh");
    }
    activations_ = c_.texts("activations", usual);
    per_direction_ = usual.size() / directions_;
    if (activations_.size() < usual.size())
      fail("it has {} activations, but needs {}", activations_.size(), usual.size());
    // None of these has an alpha or a beta.
    c_.accept("activation_alpha");
    c_.accept("activation_beta");
    for (const std::string& name : activations_) {
      if (std::ranges::count(split("sigmoid tanh relu softsign softplus", ' '), lowercase(name)) == 0)
        unsupported("the activation {} is unsupported", prim::quoted(name));
    }
  }

  Value time_first(Value x) const { return batch_first_ ? move_axis(x, 1, 0) : x; }

  // Direction d of an input, or zeros if that is left out.
  Value slab(size_t input, int64_t d, const Dims& dims) const {
    if (!c_.has(input)) return full(c_.builder, {x_.dtype(), Shape(dims)}, 0);
    const Value all = convert(input == 5 || input == 6 ? time_first(c_[input]) : c_[input], x_.dtype());
    return reshaped(narrow(fitted(all, 0, directions_), 0, d, 1), dims);
  }

  Values cell(int64_t d, Value given, const Values& state, Value r, Value r_bias, Value peepholes) const {
    const auto gate = [&](Value all, int64_t k, int64_t axis = -1) {
      return narrow(all, axis, hidden_ * k, hidden_);
    };
    const auto act = [&](size_t k, Value x, bool clips = true) {
      return call(activations_[d * per_direction_ + k],
                  {clips && clip_ != HUGE_VAL ? clamp(x, -clip_, clip_) : x});
    };
    const Value h = state[0], fed = call("linear", {h, r, r_bias}), total = given + fed;
    if (gates_ == 1) return {act(0, total)};
    if (gates_ == 3) {
      const Value update = act(0, gate(total, 0)), reset = act(0, gate(total, 1));
      const Value recalled =
          resets_late_ ? reset * gate(fed, 2) : call("linear", {reset * h, gate(r, 2, 0), gate(r_bias, 2)});
      return {(1 - update) * act(1, gate(given, 2) + recalled) + update * h};
    }
    const auto peeping = [&](int64_t k, Value memory) {
      return act(0, c_.has(7) ? gate(total, k) + gate(peepholes, k) * memory : gate(total, k));
    };
    const Value memory = peeping(2, state[1]) * state[1] + peeping(0, state[1]) * act(1, gate(total, 3));
    return {peeping(1, memory) * act(2, memory, false), memory};
  }

  // The final states, and then h at each time. Past a sequence's end the state stays, and h is 0.
  Values one_way(int64_t d, bool backwards) const {
    const Dim steps = x_.shape()[0], batch = x_.shape()[1], width = hidden_ * gates_;
    const Value bias = slab(3, d, {width * 2});
    const Value given = call("linear", {x_, slab(1, d, {width, x_.shape()[2]}), narrow(bias, 0, 0, width)});
    const Value lengths =
        c_.has(4) ? reshaped(arrays::as_index(c_[4]), {batch, 1}) : size_value(c_.builder, steps);
    Values states{slab(5, d, {batch, hidden_})};
    if (gates_ == 4) states.push_back(slab(6, d, {batch, hidden_}));
    const Values captures{given, slab(2, d, {width, hidden_}), narrow(bias, 0, width, width),
                          gates_ == 4 ? slab(7, d, {hidden_ * 3}) : bias, lengths};
    Values operands{c_.scalar(DType::i64, 0)};
    for (const Values& part : {states, captures}) operands.insert(operands.end(), part.begin(), part.end());
    const auto step = region_of(operands, [&](const Values& in) {
      const auto outer = in.begin() + 1 + std::ssize(states);
      const Values state(in.begin() + 1, outer);
      const Value time = backwards ? size_value(in[0].builder(), steps) - 1 - in[0] : in[0];
      Values next = cell(d, reshape(take_slices(outer[0], 0, time), {batch, width}), state, outer[1],
                         outer[2], outer[3]);
      next.push_back(next[0]);
      for (size_t i = 0; c_.has(4) && i < next.size(); ++i)
        next[i] = where(time < outer[4], next[i], i < state.size() ? Operand(state[i]) : Operand(0));
      return next;
    });
    Values results = scan(c_.builder, {*step, captures}, states, steps);
    if (backwards) results.back() = flip(results.back(), 0);
    return results;
  }

  Call& c_;
  int64_t gates_;
  bool batch_first_;
  std::string direction_;
  int64_t directions_;
  double clip_;
  bool resets_late_;
  Value x_;
  Dim hidden_ = 0;
  std::vector<std::string> activations_;
  size_t per_direction_ = 0;
};

}  // namespace

Rules recurrent_rules() {
  return {{"RNN GRU LSTM", [](Call& c) { return Recurrence(c).run(); }}};
}

}  // namespace prim::onnx
