// Attention, its linear form, and rotary embeddings.
#include "prim/formats/onnx/rules.h"
#include "prim/primitives/control_flow.h"

namespace prim::onnx {
namespace {

// [batch, length, heads * width] as [batch, length, heads, width].
Value split_heads(Value x, int64_t heads) {
  require_rank(x, 3, 3);
  if (heads < 1) fail("the number of heads is {}; it must be positive", heads);
  return reshaped(x, {x.shape()[0], x.shape()[1], heads, floor_div(x.shape()[2], heads)});
}

Value merge_heads(Value x) { return reshape(x, {x.shape()[0], x.shape()[1], x.shape()[2] * x.shape()[3]}); }
Value swap_middle(Value x) { return transpose(x, {0, 2, 1, 3}); }

// Each of x's heads, which lie along the axis, repeated so that there are this many.
Value repeat_heads(const Call& c, Value x, int64_t axis, const Dim& heads) {
  if (x.shape()[axis] == heads) return x;
  const Value copies = call("repeat_interleave", {x},
                            {{"repeats", c.fixed(floor_div(heads, x.shape()[axis]))}, {"dim", axis}});
  return fitted(copies, axis, heads);
}

// Where each query may look, by position alone. It is absent for everywhere.
Value reach(Call& c, const Dim& queries, const Dim& keys, const Dim& past, bool causal) {
  const TensorType grid{DType::i64, {queries, keys}};
  const Value key = iota(c.builder, grid, 1);
  Value offset = size_value(c.builder, past), allowed;
  const auto require = [&](Value condition) { allowed = allowed.exists() ? allowed & condition : condition; };
  if (c.has(6)) {
    if (c.has(4)) fail("nonpad_kv_seqlen cannot go with past_key");
    const Value filled = along(c[6], 0, 4);
    offset = filled - size_value(c.builder, queries);
    require(key < filled);
  }
  const Value ahead = key - (iota(c.builder, grid, 0) + offset);
  const int64_t left = c.integer("left_window_size", -1), right = c.integer("right_window_size", -1);
  if (std::min(left, right) < -1) fail("a window's size must be -1 or more");
  if (causal) require(ahead <= 0);
  if (left >= 0) require(-ahead <= static_cast<double>(left));
  if (right >= 0) require(ahead <= static_cast<double>(right));
  return allowed;
}

// A mask that is short of the keys hides the rest.
Value mask_of(Call& c, const Shape& scores, Value allowed) {
  if (!c.has(3)) return allowed;
  const bool selects = c[3].dtype() == DType::boolean;
  Value mask = selects ? c[3] : convert(c[3], c[0].dtype());
  require_rank(mask, 1, 4);
  if (const Dim length = dims_of(mask).back(); length != scores[3]) {
    mask = widen_axis(mask, -1, 0, scores[3]);
    if (!selects) mask = where(places(mask, -1) < size_value(c.builder, length), mask, -HUGE_VAL);
  }
  mask = fitted(mask, scores);
  return !allowed.exists() ? mask : selects ? mask & allowed : where(allowed, mask, -HUGE_VAL);
}

Values attention(Call& c) {
  const bool packed = rank_of(c.floats(0)) == 3;
  const auto operand = [&](size_t i, std::string_view heads) {
    if (packed) return swap_middle(split_heads(c[i], c.integer(heads)));
    require_rank(c[i], 4, 4);
    return c.has(heads) ? fitted(c[i], 1, c.integer(heads)) : c[i];
  };
  const Value query = operand(0, "q_num_heads");
  Value key = operand(1, "kv_num_heads"), value = operand(2, "kv_num_heads");
  if (c.has(4) || c.has(5)) key = concatenated({c[4], key}, 2), value = concatenated({c[5], value}, 2);
  const Dims d = dims_of(query);
  const Dim keys = key.shape()[2], past = c.has(4) ? c[4].shape()[2] : 0;
  const Value k = fitted(key, 0, d[0]), v = fitted(fitted(value, 0, d[0]), 2, keys);

  const double cap = c.number("softcap", 0), scale = c.number("scale", HUGE_VAL);
  const int64_t shown = c.integer("qk_matmul_output_mode", 0);
  if (shown < 0 || shown > 3) unsupported("qk_matmul_output_mode={} is unsupported", shown);
  const DType dtype = query.dtype(), precision = c.dtype("softmax_precision", dtype);
  const bool is_plain =
      cap <= 0 && !c.wants(3) && v.dtype() == dtype && (precision != DType::f64 || dtype == DType::f64);
  const bool causal = c.flag("is_causal"), from_corner = is_plain && past == 0 && !c.has(6);
  const Value mask = mask_of(c, {d[0], d[1], d[2], keys}, reach(c, d[2], keys, past, causal && !from_corner));
  const auto laid_out = [&](Value y) { return packed ? merge_heads(swap_middle(y)) : y; };
  if (is_plain) {
    const Attributes attributes{
        {"is_causal", causal && from_corner}, {"scale", scale}, {"enable_gqa", k.shape()[1] != d[1]}};
    return {laid_out(applied("scaled_dot_product_attention",
                             mask.exists() ? Values{query, k, v, mask} : Values{query, k, v}, attributes)[0]),
            key, value};
  }

  const DType working = precision == DType::f64 ? precision : compute_type(dtype);
  const auto spread = [&](Value x) { return convert(repeat_heads(c, x, 1, d[1]), working); };
  const Value product = broadcast_product(spread(query), matrix_transpose(spread(k)));
  Values steps{scale == HUGE_VAL ? product / sqrt(number_of(c.builder, d[3], working)) : product * scale};
  steps.push_back(cap > 0 ? tanh(steps[0] / cap) * cap : steps[0]);
  steps.push_back(!mask.exists()                   ? steps[1]
                  : mask.dtype() == DType::boolean ? where(mask, steps[1], -HUGE_VAL)
                                                   : steps[1] + mask);
  const Value is_blind = equal(amax(steps[2], {-1}), -HUGE_VAL);
  steps.push_back(where(is_blind, 0, call("softmax", {where(is_blind, 0, steps[2])})));
  return {laid_out(convert(broadcast_product(steps[3], spread(v)), dtype)), key, value,
          convert(steps[shown], dtype)};
}

// A state of [batch, heads, key width, value width] decays, takes in each key and value, and answers each
// query.
Values linear_attention(Call& c) {
  const std::string rule = c.choice("update_rule", "gated_delta linear gated delta");
  const bool gated = rule.starts_with("gated"), corrects = rule.ends_with("delta");
  c.accept("chunk_size");
  const int64_t key_heads = c.integer("kv_num_heads"), value_heads = c.integer("v_num_heads", 0);
  const int64_t heads = value_heads == 0 ? key_heads : value_heads;
  const DType dtype = c.floats(0).dtype(), working = compute_type(dtype);
  const auto by_head = [&](size_t i, int64_t count) { return convert(split_heads(c[i], count), working); };
  const Value key = repeat_heads(c, by_head(1, key_heads), 2, heads), value = by_head(2, heads);
  const Value query =
      repeat_heads(c, by_head(0, c.integer("q_num_heads")), 2, std::max(heads, c.integer("q_num_heads")));
  const Dims d = dims_of(query);
  const Value ones = full(c.builder, {working, {d[0], d[1], 1, 1}}, 1);
  const Value decay = gated ? exp(by_head(4, heads)) : ones,
              beta = corrects ? by_head(5, c.fixed(dims_of(c[5]).back())) : ones;
  const Shape shape{d[0], heads, d[3], value.shape()[3]};
  const Value start = c.has(3) ? fitted(convert(c[3], working), shape) : full(c.builder, {working, shape}, 0);

  const Values captures{query, key, value, decay, beta};
  Values operands{c.scalar(DType::i64, 0), start};
  operands.insert(operands.end(), captures.begin(), captures.end());
  const auto step = region_of(operands, [&](const Values& in) {
    // Each is [batch, heads, 1, width].
    const auto now = [&](size_t i) { return swap_middle(take_slices(in[i], 1, in[0])); };
    const Value decayed = gated ? in[1] * matrix_transpose(now(5)) : in[1];
    const Value written = corrects ? now(6) * (now(4) - matmul(now(3), decayed)) : now(4);
    const Value state = decayed + matrix_transpose(now(3)) * written;
    Values results{state, matmul(now(2), repeat_heads(c, state, 1, d[2]))};
    if (c.wants(2)) results.push_back(state);
    return results;
  });
  const Values results = scan(c.builder, {*step, captures}, {start}, d[1]);
  const double scale = c.number("scale", 0);
  const Value y = reshape(move_axis(results[1], 0, 1), {d[0], d[1], d[2] * shape[3]});
  const DType kept = c.has(3) ? c[3].dtype() : dtype;
  return {convert(scale == 0 ? y / sqrt(number_of(c.builder, d[3], working)) : y * scale, dtype),
          convert(results[0], kept), c.wants(2) ? convert(move_axis(results[2], 0, 1), kept) : Value()};
}

Value rotary_embedding(Call& c) {
  const bool packed = rank_of(c.floats(0)) == 3;
  const int64_t heads = c.integer("num_heads", 0), turned = c.integer("rotary_embedding_dim", 0);
  const Value x = packed ? split_heads(c[0], heads) : c[0];
  require_rank(x, 4, 4);
  const Dim pairs = floor_div(turned == 0 ? x.shape()[3] : turned, 2);
  const auto table = [&](size_t i) {
    const Value rows = c.has(3) ? call("embedding", {c[3], c[i]}) : c[i];
    require_rank(rows, 3, 3);
    const int64_t place = packed ? 2 : 1;
    return fitted(
        reshape(narrow(rows, -1, 0, pairs), with_size(arrays::spliced(rows, place, place, {1}), -1, pairs)),
        with_size(x.shape(), -1, pairs));
  };
  return reshape(call("rotary_embedding", {x, table(1), table(2)}, {{"interleaved", c.flag("interleaved")}}),
                 c[0].shape());
}

}  // namespace

Rules attention_rules() {
  return {
      {"Attention", attention}, {"LinearAttention", linear_attention}, {"RotaryEmbedding", rotary_embedding}};
}

}  // namespace prim::onnx
