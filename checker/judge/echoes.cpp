#include "prim/checker/judge/echoes.h"

#include <algorithm>

namespace prim {
namespace {

using Symptoms = std::map<Symptom, Evidence>;

void drop(Symptoms& evidence, std::initializer_list<Symptom> echoes) {
  for (const Symptom echo : echoes) evidence.erase(echo);
}

// A kernel that misses some elements, or takes in others, gives wrong values and unsteady ones as well.
void drop_echoes_of_memory_faults(Symptoms& evidence) {
  if (evidence.contains(Symptom::race)) drop(evidence, {Symptom::wrong_value, Symptom::bias});
  for (const Symptom fault : {Symptom::out_of_bounds, Symptom::unwritten, Symptom::aliasing}) {
    if (!evidence.contains(fault)) continue;
    const int64_t shortest = evidence[fault].shortest;
    const auto wrong = evidence.find(Symptom::wrong_value);
    if (wrong != evidence.end()) {
      const bool by_value =
          wrong->second.in_plain_trial && wrong->second.witness.job.problem->form == Form::elementwise;
      const bool same_calls = fault != Symptom::aliasing && wrong->second.shortest >= shortest;
      if (!wrong->second.in_plain_trial || (!by_value && same_calls)) evidence.erase(wrong);
    }
    if (fault == Symptom::unwritten && shortest != Evidence::no_length) evidence.erase(Symptom::race);
  }
  // A stray access is a crash when it happens to miss the guard pages.
  if (evidence.contains(Symptom::out_of_bounds)) drop(evidence, {Symptom::crash, Symptom::unwritten});
}

void drop_echoes_of_wrong_values(Symptoms& evidence, Evidence& wrong) {
  const auto absorb = [&](Symptom echo) {
    if (!evidence.contains(echo)) return;
    for (const auto& [key, range] : evidence[echo].ranges) wrong.cover(range);
  };
  const bool reaches_huge = std::ranges::any_of(wrong.ranges, [](const auto& entry) {
    return std::max(-entry.second.low, entry.second.high) > 0x1p32;
  });
  if (reaches_huge) absorb(Symptom::huge_inputs);
  absorb(Symptom::kink);
  std::erase_if(evidence, [](const auto& entry) { return echoes_wrong_values(entry.first); });
  // A formula that leaves an operand out leaves out its NaN too.
  if (among(wrong.probes, Probe::ordinary)) evidence.erase(Symptom::swallowed_nan);
}

}  // namespace

bool echoes_wrong_values(Symptom symptom) {
  constexpr std::array echoes{
      Symptom::huge_inputs, Symptom::nan_at_infinity, Symptom::kink, Symptom::floor,   Symptom::rounded,
      Symptom::flushed,     Symptom::zero_sign,       Symptom::bias, Symptom::contract};
  return std::ranges::count(echoes, symptom) != 0;
}

void drop_echoes(Symptoms& evidence) {
  const auto has = [&](Symptom symptom) { return evidence.contains(symptom); };
  drop_echoes_of_memory_faults(evidence);
  if (has(Symptom::wrong_value) && evidence[Symptom::wrong_value].in_plain_trial)
    drop_echoes_of_wrong_values(evidence, evidence[Symptom::wrong_value]);
  if (has(Symptom::bias)) evidence.erase(Symptom::rounded);
  if (has(Symptom::rounded) || has(Symptom::bias)) evidence.erase(Symptom::floor);

  // What is wrong for some calls only leaves stray symptoms at whatever values lay there.
  const bool fails = std::ranges::any_of(
      evidence, [](const auto& entry) { return verdict_of(entry.first) == Verdict::fail; });
  const bool scatters = has(Symptom::race) || has(Symptom::unwritten) || has(Symptom::out_of_bounds);
  const bool misplaces = scatters || has(Symptom::wrong_value);
  std::erase_if(evidence, [&](const auto& entry) {
    const auto& [symptom, seen] = entry;
    // Every row case has a plain trial, so there that does not clear the call of blame.
    const bool stray =
        !seen.in_plain_trial || (scatters && seen.witness.job.problem->form != Form::elementwise);
    if (verdict_of(symptom) == Verdict::warn) return fails && (stray || symptom == Symptom::varies);
    return misplaces && stray && (symptom == Symptom::swallowed_nan || symptom == Symptom::kink);
  });
}

}  // namespace prim
