#include <cmath>
#include <utility>

#include "prim/composite_rules/networks.h"

namespace prim::networks {
namespace {

// A prime small enough that the square of two residues' sum is exact in every backend, f64 ones included.
constexpr int64_t modulus = (int64_t{1} << 25) - 39;

// SplitMix64, so that near seeds give unrelated keys.
uint64_t next_key(uint64_t& state) {
  uint64_t z = state += 0x9e3779b97f4a7c15;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  z = (z ^ z >> 27) * 0x94d049bb133111eb;
  return z ^ z >> 31;
}

// A residue for each element: its row-major number, enciphered by a Feistel network whose rounds square.
Value residues(Value like, int64_t seed) {
  constexpr auto prime = static_cast<double>(modulus);
  const Value counter = iota(like.builder(), {DType::i64, {like.shape().count()}}, 0);
  Value left = counter / prime, right = fmod(counter, prime);
  auto state = static_cast<uint64_t>(seed);
  for (int round = 0; round < 6; ++round) {
    const auto key = static_cast<double>(next_key(state) % modulus);
    left = std::exchange(right, fmod(square(right + key) + left, prime));
  }
  return reshape(right, like.shape());
}

Value dropout(const Values& in, const Attributes& a) {
  const Value x = in[0];
  const double p = a.number("p");
  const bool upscales = a.text("mode") == "upscale_in_train";
  require_float("dropout", "x", x);
  if (in.size() > 1 && (in[1].dtype() != DType::boolean || a.integer("seed") >= 0))
    fail("dropout: a mask must be of dtype bool, and come without a seed");
  if (!a.get<bool>("training")) return upscales ? x : x * (1 - p);
  if (p == 0 && in.size() == 1) return x;
  const Value kept = in.size() > 1 ? stretched("dropout", "mask", in[1], x.shape())
                                   : kept_by_seed("dropout", x, p, a.integer("seed"));
  return upscales ? dropped(x, kept, p) : where(kept, x, 0);
}

}  // namespace

Value kept_by_seed(std::string_view op, Value like, double p, int64_t seed) {
  if (seed < 0 && p < 1)
    fail("{}: there is no hidden random state to draw a mask from; give a seed of 0 or more", op);
  return residues(like, seed) >= std::round(p * modulus);
}

Value dropped(Value x, Value kept, double p) {
  return p == 1 ? full_like(x, 0) : where(kept, x / (1 - p), 0);
}

void require_probability(std::string_view op, const Attributes& a, std::string_view name) {
  if (a.number(name) < 0 || a.number(name) > 1)
    fail("{}: {} is {}; it must be from 0 to 1", op, name, a.number(name));
}

void declare_dropout(Catalogue& ops) {
  const std::string downscale = "downscale_in_infer";
  ops.add(
      {.name = "dropout",
       .summary = "x / (1 - p) where the mask is true, else 0",
       .notes =
           "Takes its mask, which is broadcast to x, or a seed. A seed gives the same mask on every "
           "device, so pass a new one at each step; it is not PyTorch's mask for that seed. A dropped NaN "
           "or infinity becomes 0, where PyTorch, which multiplies, gives NaN. Paddle's mode "
           "downscale_in_infer scales by 1 - p outside training instead.",
       .form = Form::general,
       .inputs = {{"x"}, {.name = "mask", .boolean = true, .optional = true}},
       .attributes = {{"p", 0.5, {}, {"dropout_prob"}},
                      {"training", true},
                      {"seed", int64_t{-1}},
                      {"mode", std::string("upscale_in_train"), {downscale}}},
       .examples = {{{{2, 3}, {2, 3}}, {{"p", 0.3}}},
                    {{{2, 3}, {2, 1}}, {{"mode", downscale}}},
                    {{{5, 37}}, {{"seed", int64_t{7}}}},
                    {{Extents{}}, {{"training", false}, {"mode", downscale}}}},
       .in_place = true,
       .validate = [](const Attributes& a) { require_probability("dropout", a, "p"); },
       .rule = dropout});
}

}  // namespace prim::networks
