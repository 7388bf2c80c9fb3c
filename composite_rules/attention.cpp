#include <cmath>

#include "prim/composite_rules/contraction.h"
#include "prim/composite_rules/examples.h"

namespace prim {
namespace {

using namespace networks;  // NOLINT(google-build-using-namespace): the vocabulary of these rules

constexpr std::string_view attention_op = "scaled_dot_product_attention";

// Each head of x, repeated for a run of the query's heads.
Value shared_among(Value query, Value x) {
  require_rank(attention_op, "with enable_gqa, an operand", rank(x) < 3 ? x : query, 3, max_rank);
  const Dim heads = size(query, -3), own = size(x, -3), length = size(x, -2), width = size(x, -1);
  if (own == heads) return x;
  if (own == 0 || floor_div(heads, own) * own != heads)
    fail("{}: query has {} heads, which is no multiple of {}", attention_op, to_string(heads),
         to_string(own));
  const Value repeated = broadcast(reshape_last(x, 2, {1, length, width}),
                                   joined(leading(x, 2), {floor_div(heads, own), length, width}));
  return reshape_last(repeated, 4, {heads, length, width});
}

Value masked(Value scores, Value mask) {
  mask = stretched(attention_op, "attn_mask", mask, scores.shape());
  if (mask.dtype() == DType::boolean) return where(mask, scores, -HUGE_VAL);
  if (!is_float(mask.dtype()))
    fail("{}: attn_mask is {}; it must be bool or a float type", attention_op, name_of(mask.dtype()));
  return scores + convert(mask, scores.dtype());
}

Value causal(Value scores) {
  const TensorType places{DType::i64, Shape(trailing(scores, 2))};
  return where(iota(scores.builder(), places, 1) <= iota(scores.builder(), places, 0), scores, -HUGE_VAL);
}

// Zeros for a row that is all masked out.
Value safe_softmax(Value scores) {
  const Value is_dead = equal(amax(scores, {-1}), -HUGE_VAL);
  return where(is_dead, 0, call("softmax", {where(is_dead, 0, scores)}));
}

Value attention(const Values& in, const Attributes& a) {
  Value query = in[0], key = in[1], value = in[2];
  require_float(attention_op, "query", query);
  require_one_dtype(attention_op, {query, key, value});
  if (std::min({rank(query), rank(key), rank(value)}) < 2 || size(query, -1) != size(key, -1) ||
      size(key, -2) != size(value, -2)) {
    fail("{}: query is {}, key is {} and value is {}; they must be [..., l, e], [..., s, e] and [..., s, v]",
         attention_op, to_string(query.shape()), to_string(key.shape()), to_string(value.shape()));
  }
  if (a.get<bool>("enable_gqa")) key = shared_among(query, key), value = shared_among(query, value);

  Value scores = broadcast_matmul(attention_op, query, matrix_transpose(key));
  const Value one = full(scores.builder(), {scores.dtype(), {}}, 1);
  const double scale = a.number("scale");
  scores =
      scale == HUGE_VAL ? scores * (1 / sqrt(count_like(one, {max(size(query, -1), 1)}))) : scores * scale;
  if (in.size() > 3) scores = masked(scores, in[3]);
  if (a.get<bool>("is_causal")) scores = causal(scores);

  Value weights = safe_softmax(scores);
  if (const double p = a.number("dropout_p"); p > 0)
    weights = dropped(weights, kept_by_seed(attention_op, weights, p, a.integer("seed")), p);
  return broadcast_matmul(attention_op, weights, value);
}

// Hides every third key, and from the second query all but the last, so that its first tiles are empty.
Example padded_example(int64_t rows, int64_t keys, int64_t width) {
  std::vector<double> seen;
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t j = 0; j < keys; ++j) seen.push_back((i == 1 ? j == keys - 1 : (i + j) % 3 != 0) ? 1 : 0);
  }
  return {{{1, rows, width}, {1, keys, width}, {1, keys, width}, {rows, keys}},
          {},
          {{}, {}, {}, Tensor::of(DType::boolean, {rows, keys}, seen)}};
}

// The second query sees no key. Nothing is drawn, since sound kernels differ on a NaN in such a row.
Example blind_example(Tensor mask) {
  return {{{1, 2, 2}, {1, 2, 2}, {1, 2, 2}, {2, 2}},
          {},
          {fixed({0.7, -1.1, 0.4}), fixed({-0.3, 0.9, 1.6}), fixed({1.2, 0.5, -2}), std::move(mask)}};
}

std::vector<Example> attention_examples() {
  const Attributes is_causal{{"is_causal", true}};
  return {{{{2, 2, 2}, {1, 3, 2}, {1, 3, 1}}, {{"is_causal", true}, {"scale", 0.5}}},
          blind_example(fixed({1, 1, 0, 0}, DType::boolean)),
          blind_example(fixed({0.5, -1, -HUGE_VAL, -HUGE_VAL})),
          {{{1, 1, 2}, {1, 0, 2}, {1, 0, 2}}},
          {{{2, 4, 5, 4}, {2, 2, 7, 4}, {2, 2, 7, 4}, {5, 7}}, {{"enable_gqa", true}}},
          // These cross the edges of tiles of up to 128.
          {{{1, 2, 131, 16}, {1, 2, 131, 16}, {1, 2, 131, 16}}, is_causal},
          {{{1, 1, 35, 16}, {1, 1, 261, 16}, {1, 1, 261, 16}}},
          {{{1, 1, 261, 16}, {1, 1, 35, 16}, {1, 1, 35, 16}}, is_causal},
          padded_example(35, 133, 16)};
}

// Each pair (p, q) is turned by its angle, to (p cos - q sin, q cos + p sin).
Value rotary_embedding(Value x, Value cos, Value sin, const Attributes& a) {
  constexpr std::string_view op = "rotary_embedding";
  require_float(op, "x", x);
  require_rank(op, "an operand", rank(x) == 0 ? x : cos, 1, max_rank);
  const bool interleaved = a.get<bool>("interleaved"), by_feature = size(cos, -1) == size(x, -1);
  const Dim width = size(x, -1), pairs = by_feature ? floor_div(width, 2) : size(cos, -1),
            rest = width - pairs * 2;
  if (cos.type() != sin.type() || !is_float(cos.dtype()) || rest.as_constant().value_or(0) < 0 ||
      (by_feature && rest != 0)) {
    fail(
        "{}: cos is {} and sin is {}; both need a float for each pair of x's {} features, or for each "
        "feature",
        op, to_string(cos.type()), to_string(sin.type()), to_string(width));
  }
  const auto member = [&](Value of, int64_t which) {
    return interleaved ? narrow(of, -1, which, pairs, 2) : narrow(of, -1, pairs * which, pairs);
  };
  const auto table = [&](Value of, int64_t which) {
    const Value wide =
        stretched(op, "a table", convert(of, x.dtype()), joined(leading(x, 1), {size(of, -1)}));
    return by_feature ? member(wide, which) : wide;
  };
  const Value p = member(x, 0), q = member(x, 1);
  Values turned{p * table(cos, 0) - q * table(sin, 0), q * table(cos, 1) + p * table(sin, 1)};
  if (interleaved)
    turned = {reshape_last(concat({reshape_last(turned[0], 0, {1}), reshape_last(turned[1], 0, {1})}, -1), 2,
                           {pairs * 2})};
  if (rest != 0) turned.push_back(narrow(x, -1, pairs * 2, rest));
  return concat(turned, -1);
}

}  // namespace

void declare_attention(Catalogue& ops) {
  ops.add(
      {.name = std::string(attention_op),
       .aliases = {"sdpa", "attention"},
       .summary = "softmax(query @ transpose(key) * scale + attn_mask) @ value",
       .notes =
           "Operands are [..., heads, length, features], as in PyTorch; Paddle puts the length before the "
           "heads. A bool mask is true where a query may look, and a float mask is added. With is_causal, "
           "query i sees keys 0 to i, and a mask may be given too. A row that sees no key gives zeros, "
           "and has no gradient. The default scale, inf, stands for 1 / sqrt(features). dropout_p needs a "
           "seed, as dropout does. A bool mask and is_causal select, so they hide a NaN score too; PyTorch "
           "adds -inf, which keeps it.",
       .form = Form::general,
       .inputs = {{"query"}, {"key"}, {"value"}, {.name = "attn_mask", .optional = true}},
       .attributes = {{"dropout_p", 0.0},
                      {"is_causal", false, {}, {"causal"}},
                      {"scale", HUGE_VAL},
                      {"enable_gqa", false},
                      {"seed", int64_t{-1}}},
       .examples = attention_examples(),
       .validate = [](const Attributes& a) { require_probability(attention_op, a, "dropout_p"); },
       .rule = attention});

  const Input cos{.name = "cos", .domain = {-1, 1}}, sin{.name = "sin", .domain = {-1, 1}};
  ops.add(
      {.name = "rotary_embedding",
       .aliases = {"rope"},
       .summary = "each pair (p, q) of x's features turned to (p * cos - q * sin, q * cos + p * sin)",
       .notes =
           "Feature i pairs with its like in the second half, or if interleaved with its neighbour. The "
           "tables broadcast to x's other axes. They have an entry for each pair, as in ONNX, and features "
           "beyond those pairs pass unchanged; or one for each feature, as in Transformers.",
       .form = Form::general,
       .inputs = {{"x"}, cos, sin},
       .attributes = {{"interleaved", false}},
       .examples = {{{{2, 4}, {2, 2}, {2, 2}}},
                    {{{1, 5}, {2}, {2}}, {{"interleaved", true}}},
                    {{{2, 3, 5, 8}, {5, 8}, {5, 8}}},
                    {{{0, 2}, {1}, {1}}}},
       .in_place = true,
       .rule = rotary_embedding});

  declare_dropout(ops);
}

}  // namespace prim
