#include "prim/checker/report/text.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "prim/ir/error.h"
#include "prim/ir/shape.h"
#include "prim/ir/text.h"

namespace prim {
namespace {

constexpr size_t most_ranges_shown = 6;

std::string painted(std::string_view text, Verdict verdict, bool colour) {
  constexpr std::array<int, 4> codes{2, 32, 33, 31};
  return colour ? fmt::format("\x1b[{}m{}\x1b[0m", codes.at(static_cast<size_t>(verdict)), text)
                : std::string(text);
}

std::string short_count(int64_t count) {
  const auto value = static_cast<double>(count);
  if (count < 10'000) return std::to_string(count);
  if (count < 999'500) return fmt::format("{:.3g}k", value / 1e3);
  return count < 999'500'000 ? fmt::format("{:.3g}M", value / 1e6) : fmt::format("{:.3g}G", value / 1e9);
}

std::string where_wrong(const Result& result, const Finding& finding) {
  std::vector<std::string> clauses;
  for (const Range::Got got : {Range::number, Range::infinity, Range::nan}) {
    const bool by_got = finding.symptom == Symptom::wrong_value;
    std::vector<std::string> places;
    for (const Range& range : finding.ranges) {
      if (!by_got || range.got == got) places.push_back(describe(range, result.input));
    }
    if (places.size() > most_ranges_shown) {
      places.erase(places.begin() + most_ranges_shown - 2, places.end() - 1);
      places.insert(places.end() - 1, "...");
    }
    const std::string_view what = !by_got || got == Range::number ? phrase_of(finding.symptom)
                                                                  : (got == Range::nan ? "NaN" : "infinite");
    if (!places.empty()) clauses.push_back(fmt::format("{} for {}", what, join(places, ", ")));
    if (!by_got) break;
  }
  return clauses.empty() ? std::string(phrase_of(finding.symptom)) : join(clauses, "; ");
}

std::string describe(const Sample& sample, DType dtype) {
  std::vector<std::string> inputs;
  for (const auto& [name, value] : sample.inputs)
    inputs.push_back(fmt::format("{} = {}", name, format_number(dtype, value)));
  std::string place = sample.output;
  if (!sample.index.empty()) place += to_string(Shape::of(sample.index));
  const std::string exact = dtype == DType::f64 || std::isnan(sample.exact)
                                ? format_number(DType::f64, sample.exact)
                                : fmt::format("{:.9g}", sample.exact);
  std::string text = fmt::format("{}{}{}: got {}   exact {}", join(inputs, ", "), inputs.empty() ? "" : "   ",
                                 place, format_number(dtype, sample.got), exact);
  return std::isfinite(sample.exact) ? fmt::format("{}   allowed +-{:.2g}", text, sample.allowed) : text;
}

std::string findings_text(const Report& report, bool colour) {
  std::string text;
  // The same fault under other attributes is not told again.
  std::set<std::tuple<std::string, std::string, DType, int, Symptom>> told;
  for (const Verdict wanted : {Verdict::warn, Verdict::fail}) {
    for (const std::vector<Result>* results : {&report.rules, &report.results}) {
      for (const Result& result : *results) {
        for (const Finding& finding : result.findings) {
          if (finding.accepted || verdict_of(finding.symptom) != wanted) continue;
          if (!told.emplace(result.op, result.subject, result.dtype, result.order, finding.symptom).second)
            continue;
          text += fmt::format("{}  {}\n", painted(wanted == Verdict::fail ? "FAIL" : "WARN", wanted, colour),
                              title_of(result));
          for (const std::string& line : describe(result, finding)) text += fmt::format("      {}\n", line);
          text += '\n';
        }
      }
    }
  }
  return text;
}

struct Row {
  std::string op;
  DType dtype;
  std::map<std::pair<std::string, int>, double> worst;  // by subject and order
  int64_t inputs = 0;
  Verdict verdict = Verdict::skipped;
};

std::string table_text(const Report& report, bool colour) {
  std::vector<Row> rows;
  std::vector<std::string> subjects;
  size_t op_width = 2;
  for (const Result& result : report.results) {
    auto row = std::ranges::find_if(
        rows, [&](const Row& r) { return r.op == result.op && r.dtype == result.dtype; });
    if (row == rows.end()) row = rows.insert(row, {result.op, result.dtype});
    if (std::ranges::count(subjects, result.subject) == 0) subjects.push_back(result.subject);
    op_width = std::max(op_width, result.op.size());
    row->inputs += result.inputs_checked;
    row->verdict = std::max(row->verdict, result.verdict);
    if (result.inputs_checked == 0) continue;
    double& worst = row->worst[{result.subject, result.order}];
    worst = std::max(worst, result.worst_ulps);
  }
  for (const Result& rule : report.rules) {
    for (Row& row : rows) {
      if (row.op == rule.op && rule.verdict > Verdict::pass)
        row.verdict = std::max(row.verdict, rule.verdict);
    }
  }

  std::string text = fmt::format("{:{}}", "worst ULP", std::max<size_t>(op_width + 7, 9));
  for (const std::string& subject : subjects) text += fmt::format("  {:>18}", subject);
  text += fmt::format("\n{:{}}  dtype", "op", op_width);
  for (size_t i = 0; i < subjects.size(); ++i) text += "   forward  backward";
  text += "   inputs  verdict\n";
  for (const Row& row : rows) {
    text += fmt::format("{:{}}  {:5}", row.op, op_width, name_of(row.dtype));
    for (const std::string& subject : subjects) {
      for (const int order : {0, 1}) {
        const auto worst = row.worst.find({subject, order});
        const std::string figure =
            worst == row.worst.end()
                ? "-"
                : fmt::format(fmt::runtime(worst->second < 100 ? "{:.2f}" : "{:.3g}"), worst->second);
        text += fmt::format("  {:>8}", figure);
      }
    }
    text += fmt::format("  {:>7}  {}\n", short_count(row.inputs),
                        painted(name_of(row.verdict), row.verdict, colour));
  }
  return text;
}

// For a report on one op, what else was learnt.
std::string notes_text(const Report& report) {
  std::vector<std::string> lines;
  for (const Result& result : report.results) {
    if (result.op != report.results[0].op) return "";
    if (result.attributes != report.results[0].attributes) continue;
    std::vector<std::string> notes = result.notes;
    if (result.inputs_unjudged * 8 > result.inputs_checked) {
      notes.push_back(
          fmt::format("{} inputs could not be judged: the rule overflows there, or its bound is too wide",
                      short_count(result.inputs_unjudged)));
    }
    for (const std::string& note : notes) {
      const std::string line =
          fmt::format("note: {} {}: {}\n", result.subject, pass_name(result.order), note);
      if (std::ranges::count(lines, line) == 0) lines.push_back(line);
    }
  }
  return join(lines, "");
}

std::string totals_text(const Report& report, bool colour) {
  std::array<int, 4> counts{};
  int accepted = 0;
  int highest = 0;
  for (const std::vector<Result>* results : {&report.rules, &report.results}) {
    for (const Result& result : *results) {
      if (results == &report.results || result.verdict > Verdict::pass)
        ++counts.at(static_cast<size_t>(result.verdict));
      if (result.inputs_checked > 0 && results == &report.results) highest = std::max(highest, result.order);
      accepted += static_cast<int>(std::ranges::count(result.findings, true, &Finding::accepted));
    }
  }
  std::string text = fmt::format("{}: {} passed, {} warned, {} failed, {} skipped",
                                 painted(name_of(report.verdict()), report.verdict(), colour), counts[1],
                                 counts[2], counts[3], counts[0]);
  if (accepted > 0) text += fmt::format(", {} known finding{} accepted", accepted, accepted == 1 ? "" : "s");
  if (highest > 0) text += fmt::format("; gradients to order {}", highest);
  if (report.shards > 1) text += fmt::format("; shard {}/{}", report.shard, report.shards);
  return fmt::format("{} ({:.1f} s on {})\n", text, report.seconds, report.machine);
}

}  // namespace

std::string describe(const Range& range, const std::string& input) {
  const std::string low = fmt::format("{:.3g}", range.low + 0.0);
  const std::string high = fmt::format("{:.3g}", range.high + 0.0);
  if (std::isnan(range.low)) return input + " = nan";
  if (range.low == range.high) return fmt::format("{} = {:.9g}", input, range.low + 0.0);
  if (std::isinf(range.low) && std::isinf(range.high)) return "all " + input;
  if (std::isinf(range.low)) return fmt::format("{} <= {}", input, high);
  if (std::isinf(range.high)) return fmt::format("{} >= {}", input, low);
  if (low == high) return fmt::format("{:.9g} <= {} <= {:.9g}", range.low, input, range.high);
  return fmt::format("{} <= {} <= {}", low, input, high);
}

std::string title_of(const Result& result) {
  const std::string attributes = result.attributes.empty() ? "" : fmt::format("({})", result.attributes);
  const bool is_definition = result.subject == "rule" || result.subject == "vjp";
  if (is_definition)
    return fmt::format("{}{} {}  the op's {}", result.op, attributes, pass_name(result.order),
                       result.subject);
  return fmt::format("{}{} {}  {} {}  {}", result.op, attributes, pass_name(result.order),
                     name_of(result.dtype), name_of(result.device), result.subject);
}

std::vector<std::string> describe(const Result& result, const Finding& finding) {
  std::vector<std::string> lines{where_wrong(result, finding)};
  if (!finding.detail.empty()) lines[0] += ": " + finding.detail;
  if (finding.sample) lines.push_back(describe(*finding.sample, result.dtype));
  if (finding.smallest_shape) {
    lines.push_back(fmt::format("found by the {} probe; smallest failing shape: {}", finding.probe,
                                to_string(*finding.smallest_shape)));
  }
  if (!finding.cause.empty()) lines.push_back("likely cause: " + finding.cause);
  if (!finding.assumption.empty()) {
    const bool from_python = finding.replay.starts_with("the same call");
    lines.push_back("if that is meant: " + (from_python ? fmt::format("assume=\"{}\"", finding.assumption)
                                                        : "--assume " + finding.assumption));
  }
  if (!finding.replay.empty()) lines.push_back("replay: " + finding.replay);
  return lines;
}

std::string to_text(const Report& report, bool colour) {
  std::string text;
  for (const std::string& line : report.compile_lines) text += fmt::format("compiled with: {}\n\n", line);
  return text + findings_text(report, colour) + table_text(report, colour) + notes_text(report) +
         totals_text(report, colour);
}

}  // namespace prim
