// Products, convolutions, pooling, norms, recurrent layers and losses.
#include <cmath>

#include "prim/formats/paddle/call.h"
#include "prim/ir/text.h"
#include "prim/primitives/capture.h"

namespace prim::paddle {
namespace {

// The first operand with its channels on axis 1, as primcheck's ops take it.
class Image {
 public:
  explicit Image(Call& c) : x(c[0]) {
    const std::string format = c.text("data_format");
    channels_last_ = format.ends_with('C') && rank_of(x) > 2;
    if (!format.starts_with("NC") && !format.ends_with('C')) Call::unsupported("data_format", format);
    if (channels_last_) x = move_axis(x, -1, 1);
  }

  std::string op(std::string_view stem) const { return fmt::format("{}{}d", stem, rank_of(x) - 2); }
  Items laid_out(Value y) const { return {channels_last_ ? move_axis(y, 1, -1) : y}; }

  Value x;

 private:
  bool channels_last_;
};

Attributes sliding(Call& c) {
  const std::string algorithm =
      c.has("padding_algorithm") ? lowercase(c.text("padding_algorithm")) : "explicit";
  const Axes padding = c.integers("paddings");
  return {{"stride", c.integers("strides")},
          {"padding", algorithm == "explicit" ? padding : Axes{0}},
          {"padding_algorithm", algorithm}};
}

// Paddle takes no notice of dilation when it pads to the same size.
Attributes convolving(Call& c) {
  Attributes attributes = sliding(c);
  const Axes dilation = c.integers("dilations");
  attributes.set("dilation", attributes.text("padding_algorithm") == "same" ? Axes{1} : dilation);
  attributes.set("groups", c.integer("groups"));
  return attributes;
}

Items convolution(Call& c) {
  const Image image(c);
  return image.laid_out(call(image.op("conv"), {image.x, c[1]}, convolving(c)));
}

Items transposed_convolution(Call& c) {
  const Image image(c);
  Attributes attributes = convolving(c);
  if (attributes.text("padding_algorithm") == "same")
    Call::unsupported("padding_algorithm", std::string("SAME"));
  const auto convolved = [&] { return call(image.op("conv_transpose"), {image.x, c[1]}, attributes); };
  Axes extra = c.integers("output_padding");
  if (const Axes wanted = c.has(2) ? c.integers(2) : c.integers("output_size"); !wanted.empty()) {
    const Dims least = dims_of(convolved());
    if (wanted.size() + 2 != least.size()) Call::unsupported("output_size", wanted);
    extra.clear();
    for (const int64_t size : wanted) extra.push_back((size - least[extra.size() + 2]).evaluate({}));
  }
  if (!extra.empty()) attributes.set("output_padding", extra);
  return image.laid_out(convolved());
}

Value pooled(Call& c, Value x, const std::string& kind, const Axes& kernel) {
  const std::string op = fmt::format("{}_pool{}d", kind, rank_of(x) - 2);
  Attributes attributes = sliding(c);
  attributes.set("kernel_size", kernel);
  attributes.set("ceil_mode", c.flag("ceil_mode"));
  if (const bool exclusive = c.flag("exclusive"); kind == "avg")
    attributes.set("count_include_pad", !exclusive);
  const bool adaptive = c.flag("adaptive"), global = c.flag("global_pooling");
  if (adaptive || global) return call("adaptive_" + op, {x}, {{"output_size", global ? Axes{1} : kernel}});
  return call(op, {x}, attributes);
}

Items pool(Call& c) {
  const Image image(c);
  return image.laid_out(
      pooled(c, image.x, c.text("pooling_type"), c.has(1) ? c.integers(1) : c.integers("kernel_size")));
}

Items max_pool_with_index(Call& c) { return {pooled(c, c[0], "max", c.integers("kernel_size"))}; }

Items interpolated(Call& c) {
  const Image image(c);
  const std::string mode = c.text("interp_method");
  const bool corners = c.flag("align_corners");
  if (c.integer("align_mode") != 0 && mode.ends_with("linear") && !corners)
    Call::unsupported("align_mode", int64_t{1});
  if (c.has(3)) fail("a scale that is a tensor is not supported");
  Attributes attributes{{"mode", mode}, {"align_corners", corners}};
  const Axes all{c.integer("out_d"), c.integer("out_h"), c.integer("out_w")};
  Axes sizes(all.end() - std::clamp<int64_t>(rank_of(image.x) - 2, 0, 3), all.end());
  const std::vector<double> scales = c.numbers("scale");
  if (c.has(1) || c.has(2)) {
    sizes = c.integers(c.has(2) ? 2 : 1);
  } else if (!scales.empty() && std::ranges::count(scales, scales[0]) == std::ssize(scales)) {
    attributes.set("scale_factor", scales[0]);
    sizes.clear();
  } else if (scales.size() == sizes.size()) {
    for (size_t i = 0; i < sizes.size(); ++i) {
      const double size = static_cast<double>(image.x.shape()[i + 2].evaluate({})) * scales[i];
      if (size != std::floor(size) || !(std::abs(size) < 0x1p31))
        fail("unequal scales must give whole sizes");
      sizes[i] = static_cast<int64_t>(size);
    }
  }
  attributes.set("size", sizes);
  return image.laid_out(call("interpolate", {image.x}, attributes));
}

Items pad3d(Call& c) {
  const Image image(c);
  return image.laid_out(
      call("pad_nd", {image.x},
           {{"pad", c.integers(1)}, {"mode", c.text("mode")}, {"value", c.number("pad_value")}}));
}

// Paddle starts from the first axis.
Items padded(Call& c) {
  const Axes paddings = c.integers("paddings");
  Axes from_last;
  for (size_t i = paddings.size(); i >= 2; i -= 2)
    from_last.insert(from_last.end(), {paddings[i - 2], paddings[i - 1]});
  return {call("pad_nd", {c[0]}, {{"pad", from_last}, {"value", c.number(1)}})};
}

Items shuffled(Call& c, std::string_view op, const char* factor) {
  const Image image(c);
  return image.laid_out(call(op, {image.x}, {{factor, c.integer(factor)}}));
}

// The operands, and after them the weight and the bias at `place` and the next. Either may be absent.
Value normalised(Call& c, std::string_view op, Values operands, size_t place, Attributes attributes = {}) {
  const DType stored = operands[0].dtype();
  if (c.has(place + 1)) {
    operands.insert(operands.end(), {c.has(place) ? c[place] : full_like(c[place + 1], 1), c[place + 1]});
  } else if (c.has(place)) {
    operands.push_back(c[place]);
  }
  // Beside 16-bit activations, Paddle keeps these in f32.
  if (operands.back().dtype() != stored) {
    for (Value& operand : operands) operand = convert(operand, compute_type(stored));
  }
  attributes.set("eps", c.number("epsilon"));
  return convert(applied(op, operands, attributes)[0], stored);
}

Items batch_norm(Call& c) {
  c.ignore({"momentum"});
  const bool global = c.flag("use_global_stats"), trainable = c.flag("trainable_statistics"),
             test = c.flag("is_test");
  if (!global && (!test || trainable)) Call::unsupported("is_test", false);
  const Image image(c);
  return image.laid_out(normalised(c, "batch_norm", {image.x, c[1], c[2]}, 3));
}

Items group_norm(Call& c) {
  const Image image(c);
  return image.laid_out(normalised(c, "group_norm", {image.x}, 1, {{"num_groups", c.integer("groups")}}));
}

Items layer_norm(Call& c) {
  const int64_t first = axis_of(c[0], c.integer("begin_norm_axis"));
  const Value rows = first + 1 == rank_of(c[0]) ? c[0] : call("flatten", {c[0]}, {{"start_dim", first}});
  return {reshape(normalised(c, "layer_norm", {rows}, 1), c[0].shape())};
}

Items prelu(Call& c) {
  if (const std::string mode = c.text("mode"); mode != "all" && mode != "channel")
    Call::unsupported("mode", mode);
  const Image image(c);
  return image.laid_out(call("prelu", {image.x, c[1]}));
}

Items dropout(Call& c) {
  c.ignore({"seed", "fix_seed"});
  if (!c.flag("is_test")) Call::unsupported("is_test", false);
  return {c.text("mode") == "upscale_in_train" ? c[0] : c[0] * (1 - c.number(2))};
}

Items product(Call& c) {
  const auto operand = [&](size_t place, const char* flag) {
    return c.flag(flag) && rank_of(c[place]) > 1 ? matrix_transpose(c[place]) : c[place];
  };
  return {call("broadcast_matmul", {operand(0, "transpose_x"), operand(1, "transpose_y")})};
}

// The next hidden state, and an LSTM's next cell. `input` and `hidden` have been through their weights.
Values cell(const std::string& mode, Value input, Value hidden, const Values& state) {
  const auto gates = [](Value all, int64_t count) {
    return applied("chunk", {all}, {{"chunks", count}, {"dim", int64_t{-1}}});
  };
  const auto sigmoid = [](Value x) { return call("sigmoid", {x}); };
  const auto tanh = [](Value x) { return call("tanh", {x}); };
  if (mode == "RNN_TANH") return {tanh(input + hidden)};
  if (mode == "RNN_RELU") return {call("relu", {input + hidden})};
  if (mode == "GRU") {
    const Values x = gates(input, 3), h = gates(hidden, 3);
    const Value candidate = tanh(x.at(2) + sigmoid(x[0] + h[0]) * h.at(2));
    return {(state[0] - candidate) * sigmoid(x[1] + h[1]) + candidate};
  }
  if (mode != "LSTM" || state.size() != 2) Call::unsupported("mode", mode);
  const Values g = gates(input + hidden, 4);
  const Value memory = sigmoid(g.at(1)) * state[1] + sigmoid(g[0]) * tanh(g.at(2));
  return {sigmoid(g.at(3)) * tanh(memory), memory};
}

// One direction of one layer, over [time, batch, features]: every hidden state, and then the last state.
// `weights` has the input's and the hidden state's, and then their biases. Steps past a length change
// nothing.
Values recurrence(const std::string& mode, Value x, const Values& weights, const Values& start, Value lengths,
                  bool backwards) {
  const Value inputs = call("linear", {x, weights[0], weights[2]});
  const Value steps = size_value(x.builder(), x.shape()[0]);
  Values carried{full_like(steps, 0),
                 full(x.builder(), {x.dtype(), with_size(x.shape(), 2, start[0].shape()[1])}, 0)};
  carried.insert(carried.end(), start.begin(), start.end());
  const Values last = capturing_loop(
      carried, [&](const Values& now) { return now[0] < steps; },
      [&](const Values& now) {
        const Value time = reshape(backwards ? steps - 1 - now[0] : now[0], {1});
        const Values state(now.begin() + 2, now.end());
        const Value input = call("squeeze", {take_slices(inputs, 0, time)}, {{"dim", int64_t{0}}});
        Values next = cell(mode, input, call("linear", {state[0], weights[1], weights[3]}), state);
        Value output = next[0];
        if (lengths.exists()) {
          const Value inside = time < call("unsqueeze", {lengths}, {{"dim", int64_t{1}}});
          output = where(inside, output, 0);
          for (size_t i = 0; i < next.size(); ++i) next[i] = where(inside, next[i], state[i]);
        }
        next.insert(next.begin(),
                    {now[0] + 1, call("index_add", {now[1], time, call("unsqueeze", {output})})});
        return next;
      });
  return {last.begin() + 1, last.end()};
}

// The operands are x, the first states, every weight and then every bias, and perhaps the sequences' lengths.
Items rnn(Call& c) {
  c.ignore({"input_size", "hidden_size", "seed"});
  if (const double dropout = c.number("dropout_prob"); !c.flag("is_test") && dropout != 0)
    Call::unsupported("is_test", false);
  const Values weights = c.values(2), states = c.values(1);
  const int64_t directions = c.flag("is_bidirec") ? 2 : 1, cells = std::ssize(weights) / 4;
  const auto has_three_axes = [](Value value) { return rank_of(value) == 3; };
  if (weights.size() % (4 * directions) != 0 || c.integer("num_layers") != cells / directions ||
      !has_three_axes(c[0]) || !std::ranges::all_of(states, has_three_axes))
    fail("it takes an input and states of 3 axes, and 2 weights and 2 biases for each layer and direction");
  Value x = c[0];
  Values outputs;
  std::vector<Values> lasts(states.size());
  for (int64_t k = 0; k < cells; ++k) {
    Values start;
    for (const Value all : states) start.push_back(call("select", {all}, {{"index", k}}));
    const Values own{weights[2 * k], weights[2 * k + 1], weights[2 * (cells + k)],
                     weights[2 * (cells + k) + 1]};
    const Values results =
        recurrence(c.text("mode"), x, own, start, c.has(3) ? c[3] : Value(), k % directions == 1);
    outputs.push_back(results[0]);
    for (size_t i = 0; i < lasts.size(); ++i) lasts[i].push_back(results[i + 1]);
    if (std::ssize(outputs) == directions) x = concat(std::exchange(outputs, {}), -1);
  }
  Values last;
  for (const Values& each : lasts) last.push_back(applied("stack", each)[0]);
  return {x, {}, Item::list_of(last)};
}

Items cross_entropy(Call& c) {
  c.ignore({"numeric_stable_mode"});
  const int64_t axis = c.integer("axis");
  const auto ignored = static_cast<double>(c.integer("ignore_index"));
  const Value logs =
      c.flag("use_softmax") ? call("log_softmax", {c[0]}, {{"dim", axis}}) : call("log", {c[0]});
  if (c.flag("soft_label")) return {exp(logs), -sum(c[1] * logs, {axis})};
  const Value skipped = equal(c[1], ignored);
  return {exp(logs), where(skipped, 0, -gather(logs, axis, convert(where(skipped, 0, c[1]), DType::i64)))};
}

const Attributes::Entry unreduced{"reduction", std::string("none")};

}  // namespace

void add_layers(Translations& ops) {
  for (const char* name : {"conv2d", "conv3d", "depthwise_conv2d"}) add(ops, {{name, convolution}});
  for (const char* name : {"conv2d_transpose", "conv3d_transpose", "depthwise_conv2d_transpose"})
    add(ops, {{name, transposed_convolution}});
  for (const char* name :
       {"nearest_interp", "linear_interp", "bilinear_interp", "trilinear_interp", "bicubic_interp"})
    add(ops, {{name, interpolated}});
  add(ops,
      {{"matmul", product},
       {"einsum",
        [](Call& c) { return Items{applied("einsum", c.values(0), {{"equation", c.text("equation")}})[0]}; }},
       {"dot",
        [](Call& c) { return Items{call("squeeze", {sum(c[0] * c[1], {-1})}, {{"dim", int64_t{-1}}})}; }},
       {"pool2d", pool},
       {"pool3d", pool},
       {"max_pool2d_with_index", max_pool_with_index},
       {"max_pool3d_with_index", max_pool_with_index},
       {"pad3d", pad3d},
       {"pad", padded},
       {"pixel_shuffle", [](Call& c) { return shuffled(c, "pixel_shuffle", "upscale_factor"); }},
       {"pixel_unshuffle", [](Call& c) { return shuffled(c, "pixel_unshuffle", "downscale_factor"); }},
       {"batch_norm", batch_norm},
       {"group_norm", group_norm},
       {"instance_norm", [](Call& c) { return Items{normalised(c, "instance_norm", {c[0]}, 1)}; }},
       {"layer_norm", layer_norm},
       {"prelu", prelu},
       {"dropout", dropout},
       {"rnn", rnn},
       {"cross_entropy_with_softmax", cross_entropy},
       {"bce_loss", [](Call& c) { return Items{call("binary_cross_entropy", {c[0], c[1]}, {unreduced})}; }},
       {"huber_loss", [](Call& c) {
          return Items{call("huber_loss", {c[0], c[1]}, {unreduced, {"delta", c.number("delta")}})};
        }}});
}

}  // namespace prim::paddle
