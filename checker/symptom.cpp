#include "prim/checker/symptom.h"

#include <algorithm>
#include <array>
#include <functional>

#include "prim/ir/error.h"
#include "prim/ir/text.h"

namespace prim {
namespace {

struct Wording {
  std::string_view name;
  std::string_view phrase;
};

constexpr std::array<Wording, symptom_count> symptoms{{
    {"not_offered", "was asked for, but the subject does not offer it"},
    {"crash", "crashes"},
    {"hang", "does not return"},
    {"error", "reports an error"},
    {"out_of_bounds", "reaches outside its buffers"},
    {"unwritten", "leaves output unwritten, or adds to the junk it arrives with"},
    {"input_modified", "writes to an input"},
    {"aliasing", "gives another result in place"},
    {"race", "gives a wrong result on some runs only"},
    {"wrong_value", "outside the bound"},
    {"swallowed_nan", "gives a number where the result is NaN"},
    {"kink", "slope outside the kink's interval"},
    {"bias", "errors lean one way"},
    {"contract", "inside the bound, but beyond the op's accuracy contract"},
    {"wrong_rule", "the rule does not give the known value"},
    {"wrong_vjp", "the gradient does not match finite differences of the rule"},
    {"unstable_rule", "the formula loses far more accuracy than the op's conditioning explains"},
    {"unstable_reference", "the reference loses far more accuracy than its conditioning explains"},
    {"huge_inputs", "wrong, but only at extreme magnitudes"},
    {"nan_at_infinity", "NaN at an infinite input, where there is a limit"},
    {"floor", "small absolute but large relative error"},
    {"rounded", "as accurate as rounding each intermediate allows, and no more"},
    {"flushed", "flushes subnormal numbers to zero"},
    {"zero_sign", "zero of the wrong sign"},
    {"position_dependent", "the gradient at a NaN or an infinity depends on the element's position"},
    {"varies", "runs differ, though all stay inside the bound"},
}};

constexpr std::array<std::string_view, static_cast<size_t>(Probe::past_32_bits) + 1> probes{
    "unit_cotangent", "ordinary",       "sizes",        "shapes",     "sweep",         "cotangents",
    "kinks",          "small_variance", "large_values", "large_mean", "constant_rows", "ties",
    "spikes",         "long_rows",      "many_rows",    "masks",      "specials",      "extremes",
    "layouts",        "broadcasts",     "aliases",      "repeats",    "exhaustive",    "past_32_bits"};
constexpr std::array<std::string_view, 4> verdicts{"skipped", "pass", "warn", "fail"};
constexpr std::array<std::string_view, highest_checked_order + 1> passes{"forward", "backward", "backward2",
                                                                         "backward3"};

template <class Table, class Name = std::identity>
size_t place_in(const Table& table, std::string_view kind, std::string_view name, Name name_of_row = {}) {
  const auto found = std::ranges::find(table, lowercase(name), name_of_row);
  if (found != table.end()) return found - table.begin();
  std::vector<std::string> choices;
  for (const auto& row : table) choices.emplace_back(std::invoke(name_of_row, row));
  throw unknown_name(kind, name, choices);
}

}  // namespace

std::string_view name_of(Verdict verdict) { return verdicts.at(static_cast<size_t>(verdict)); }
std::string_view name_of(Symptom symptom) { return symptoms.at(static_cast<size_t>(symptom)).name; }
std::string_view name_of(Probe probe) { return probes.at(static_cast<size_t>(probe)); }
std::string_view phrase_of(Symptom symptom) { return symptoms.at(static_cast<size_t>(symptom)).phrase; }
std::string_view pass_name(int order) { return passes.at(order); }

Verdict parse_verdict(std::string_view name) {
  return static_cast<Verdict>(place_in(verdicts, "verdict", name));
}
int parse_pass(std::string_view name) { return static_cast<int>(place_in(passes, "pass", name)); }
Symptom parse_symptom(std::string_view name) {
  return static_cast<Symptom>(place_in(symptoms, "symptom", name, &Wording::name));
}

}  // namespace prim
