// The ways in which a subject or a rule can be wrong, and how much each matters.
#pragma once

#include <cstdint>
#include <string_view>

namespace prim {

// From best to worst.
enum class Verdict : uint8_t { skipped, pass, warn, fail };

enum class Symptom : uint8_t {
  // Failures
  not_offered,
  crash,
  hang,
  error,
  out_of_bounds,
  unwritten,
  input_modified,
  aliasing,
  race,
  wrong_value,
  swallowed_nan,
  kink,
  bias,
  contract,
  wrong_rule,
  wrong_vjp,
  unstable_rule,
  // Warnings
  unstable_reference,
  huge_inputs,
  nan_at_infinity,
  floor,
  rounded,
  flushed,
  zero_sign,
  position_dependent,
  varies,
};

inline constexpr size_t symptom_count = static_cast<size_t>(Symptom::varies) + 1;

constexpr Verdict verdict_of(Symptom symptom) {
  return symptom < Symptom::unstable_reference ? Verdict::fail : Verdict::warn;
}

// The kind of input or call that brought a symptom out, the most ordinary first.
enum class Probe : uint8_t {
  unit_cotangent,
  ordinary,
  sizes,
  shapes,
  sweep,
  cotangents,
  kinks,
  small_variance,
  large_values,
  large_mean,
  constant_rows,
  ties,
  spikes,
  long_rows,
  many_rows,
  masks,
  specials,
  extremes,
  layouts,
  broadcasts,
  aliases,
  repeats,
  exhaustive,
  past_32_bits,
};

std::string_view name_of(Verdict verdict);
std::string_view name_of(Symptom symptom);
std::string_view name_of(Probe probe);
Verdict parse_verdict(std::string_view name);
Symptom parse_symptom(std::string_view name);

// What the symptom is, in a few words: "writes to an input".
std::string_view phrase_of(Symptom symptom);

// "forward", "backward", "backward2", "backward3"
std::string_view pass_name(int order);
int parse_pass(std::string_view name);

inline constexpr int highest_checked_order = 3;

}  // namespace prim
