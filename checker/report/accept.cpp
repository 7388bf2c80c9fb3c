#include "prim/checker/report/accept.h"

#include <algorithm>
#include <set>

#include "prim/checker/report/json.h"
#include "prim/checker/report/likeness.h"
#include "prim/ir/text.h"
#include "prim/vjp/derivatives.h"

namespace prim {
namespace {

// An empty field matches anything.
struct Known {
  std::optional<std::string> op;
  std::optional<int> order;
  std::optional<DType> dtype;
  std::optional<Symptom> symptom;
  std::optional<std::string> attributes;
  std::optional<Device> device;
  std::optional<std::string> subject;
  std::vector<Range> ranges;
  std::optional<Probe> probe;
};

std::vector<std::string> probe_names() {
  std::vector<std::string> names;
  for (int i = 0; i <= static_cast<int>(Probe::past_32_bits); ++i)
    names.emplace_back(name_of(static_cast<Probe>(i)));
  return names;
}

// Which probe of a family meets a fault first depends on the seed. Which family does, hardly ever.
enum class Family : uint8_t { ordinary, hard_values, not_finite, layout, past_32_bits };

Family family_of(Probe probe) {
  switch (probe) {
    case Probe::masks:
    case Probe::specials: return Family::not_finite;
    case Probe::layouts:
    case Probe::broadcasts:
    case Probe::aliases: return Family::layout;
    case Probe::past_32_bits: return Family::past_32_bits;
    case Probe::repeats: return Family::ordinary;
    default: return probe < Probe::small_variance ? Family::ordinary : Family::hard_values;
  }
}

// Only a wrong value names the most ordinary probe that fails; other symptoms name any that met them.
std::optional<Probe> telling_probe(const Finding& finding) {
  if (finding.symptom != Symptom::wrong_value) return std::nullopt;
  return find_probe(finding.probe);
}

// Users' own composites are in no catalogue, so any name is allowed.
std::string op_named(std::string_view name) {
  const Op* op = builtin_catalogue().find(name);
  return op != nullptr ? op->name : lowercase(name);
}

// The op as one word of a line.
std::string op_word(std::string_view name) {
  std::string word = op_named(name);
  std::ranges::replace_if(word, [](unsigned char letter) { return letter <= ' ' || letter == '#'; }, '_');
  return word;
}

Range parse_range(const std::string& word) {
  const std::vector<std::string> ends = split(word, ':');
  if (ends.size() > 2 || (ends.size() == 1 && word != "nan"))
    fail("a range is LOW:HIGH, such as -inf:-84, or nan; not {}", quoted(word));
  const Range range{.low = parse_number(ends[0], "LOW"), .high = parse_number(ends.back(), "HIGH")};
  if (range.low > range.high || std::isnan(range.low) != std::isnan(range.high))
    fail("the range {} must run from low to high", quoted(word));
  return range;
}

Known parse_line(const std::vector<std::string>& words) {
  if (words.size() < 4)
    fail("expected OP PASS DTYPE SYMPTOM [LOW:HIGH ...], not {}", quoted(join(words, " ")));
  Known known;
  if (words[0] != "*") known.op = op_word(words[0]);
  if (words[1] != "*") known.order = parse_pass(words[1]);
  if (words[2] != "*") known.dtype = parse_dtype(words[2]);
  if (words[3] != "*") known.symptom = parse_symptom(words[3]);
  for (const std::string& word : std::span(words).subspan(4)) {
    if (word.starts_with("probe=")) {
      const std::string name = split_assignment(word, "probe").second;
      known.probe = find_probe(name);
      if (!known.probe) throw unknown_name("probe", name, probe_names());
    } else {
      known.ranges.push_back(parse_range(word));
    }
  }
  return known;
}

std::vector<Known> known_from_lines(std::string_view text) {
  std::vector<Known> known;
  int number = 0;
  for (const std::string& line : split(text, '\n')) {
    ++number;
    std::string content = lowercase(line.substr(0, line.find('#')));
    std::ranges::replace(content, '\t', ' ');
    std::vector<std::string> words = split(content, ' ');
    std::erase(words, "");
    try {
      if (!words.empty()) known.push_back(parse_line(words));
    } catch (const Error& error) {
      fail("line {} of the known findings: {}", number, error.what());
    }
  }
  return known;
}

std::vector<Known> known_from_report(const Report& report) {
  std::vector<Known> known;
  for (const std::vector<Result>* results : {&report.rules, &report.results}) {
    for (const Result& result : *results) {
      for (const Finding& finding : result.findings) {
        known.push_back({op_word(result.op), result.order, result.dtype, finding.symptom, result.attributes,
                         result.device, result.subject,
                         has_telling_ranges(finding) ? finding.ranges : std::vector<Range>{},
                         telling_probe(finding)});
      }
    }
  }
  return known;
}

// Each step of the range must be near some recorded range, so one may span several that nearly touch.
bool lies_within(const Range& range, const std::vector<Range>& recorded, DType dtype) {
  if (std::isnan(range.low))
    return std::ranges::any_of(recorded, [](const Range& known) { return std::isnan(known.low); });
  for (int step = step_of(range.low, dtype); step <= step_of(range.high, dtype); ++step) {
    const auto holds = [&](const Range& known) {
      return !std::isnan(known.low) && step >= step_of(known.low, dtype) - nearby_bins &&
             step <= step_of(known.high, dtype) + nearby_bins;
    };
    if (std::ranges::none_of(recorded, holds)) return false;
  }
  return true;
}

bool is_about(const Known& known, const std::string& op, const Result& result, const Finding& finding) {
  const auto fits = [](const auto& wanted, const auto& seen) { return !wanted || *wanted == seen; };
  return fits(known.op, op) && fits(known.order, result.order) && fits(known.dtype, result.dtype) &&
         fits(known.symptom, finding.symptom) && fits(known.attributes, result.attributes) &&
         fits(known.device, result.device) &&
         (!known.subject || same_subject(*known.subject, result.subject));
}

// What is wrong on ordinary inputs is wrong on the harder ones too, but says nothing of a range of values.
bool explains_probe(const Known& known, const Finding& finding) {
  const std::optional<Probe> probe = telling_probe(finding);
  if (!known.probe || !probe) return true;
  if (has_telling_ranges(finding)) return false;
  return family_of(*known.probe) == Family::ordinary || family_of(*known.probe) == family_of(*probe);
}

bool is_known(const std::vector<Known>& all, const Result& result, const Finding& finding) {
  const std::string op = op_word(result.op);
  std::vector<Range> recorded;
  for (const Known& known : all) {
    if (!is_about(known, op, result, finding)) continue;
    if (known.ranges.empty() && explains_probe(known, finding)) return true;
    recorded.insert(recorded.end(), known.ranges.begin(), known.ranges.end());
  }
  return !finding.ranges.empty() && std::ranges::all_of(finding.ranges, [&](const Range& range) {
    return lies_within(range, recorded, result.dtype);
  });
}

}  // namespace

void accept_known(Report& report, std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  if (text.find('\0') != std::string_view::npos) fail("the known findings are not UTF-8 text");
  const bool is_json = trim(text).starts_with('{') || trim(text).starts_with('[');
  const std::vector<Known> known =
      is_json ? known_from_report(report_from_json(text)) : known_from_lines(text);
  for (std::vector<Result>* results : {&report.rules, &report.results}) {
    for (Result& result : *results) {
      for (Finding& finding : result.findings)
        finding.accepted = finding.accepted || is_known(known, result, finding);
    }
  }
  report.settle();
}

std::string to_accept_lines(const Report& report) {
  std::string text = "# Known findings: OP PASS DTYPE SYMPTOM [LOW:HIGH ...] [probe=NAME]\n";
  std::set<std::string> written;
  for (const Known& known : known_from_report(report)) {
    std::string line = fmt::format("{} {} {} {}", *known.op, pass_name(*known.order), name_of(*known.dtype),
                                   name_of(*known.symptom));
    for (const Range& range : known.ranges)
      line += std::isnan(range.low) ? " nan" : fmt::format(" {:.6g}:{:.6g}", range.low, range.high);
    if (known.ranges.empty() && known.probe) line += fmt::format(" probe={}", name_of(*known.probe));
    if (written.insert(line).second) text += fmt::format("{}  # {}\n", line, phrase_of(*known.symptom));
  }
  return text;
}

}  // namespace prim
