#include "prim/checker/report/html.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "prim/checker/report/markup.h"
#include "prim/checker/report/plot.h"
#include "prim/checker/report/text.h"
#include "prim/ir/error.h"
#include "prim/ir/text.h"

namespace prim {
namespace {

using Results = std::vector<const Result*>;

// The results of each op, rules last, in the report's order.
std::vector<Results> by_op(const Report& report) {
  std::vector<Results> ops;
  for (const std::vector<Result>* results : {&report.results, &report.rules}) {
    for (const Result& result : *results) {
      const auto known = std::ranges::find_if(ops, [&](const Results& op) { return op[0]->op == result.op; });
      (known == ops.end() ? ops.emplace_back() : *known).push_back(&result);
    }
  }
  return ops;
}

bool is_definition(const Result& result) { return result.subject == "rule" || result.subject == "vjp"; }

Verdict worst_of(const Results& results) {
  Verdict worst = Verdict::skipped;
  for (const Result* result : results) worst = std::max(worst, result->verdict);
  return worst;
}

std::string badge(Verdict verdict) { return fmt::format(R"(<b class="{0}">{0}</b>)", name_of(verdict)); }

std::string figure_of(double value) {
  return value < 100 ? fmt::format("{:.2f}", value) : fmt::format("{:.3g}", value);
}

std::string heading(const Report& report) {
  std::vector<std::string> counts;
  for (const Verdict verdict : {Verdict::fail, Verdict::warn, Verdict::pass, Verdict::skipped}) {
    const auto count = std::ranges::count(report.results, verdict, &Result::verdict);
    if (count > 0) counts.push_back(fmt::format("{} {}", count, badge(verdict)));
  }
  std::string text = fmt::format(
      "<h1>primcheck: {}</h1>\n<p>Results: {}</p>\n<p class=\"faint\">{:.1f} s on {}; seed {}{}{}</p>\n",
      badge(report.verdict()), counts.empty() ? "none" : join(counts, ", "), report.seconds,
      escaped(report.machine), report.seed, report.strict ? "; strict, so a warning fails" : "",
      report.shards > 1 ? fmt::format("; shard {}/{}", report.shard, report.shards) : "");
  for (const std::string& line : report.compile_lines)
    text += fmt::format("<pre class=\"faint\">compiled with: {}</pre>\n", escaped(line));
  return text;
}

// A card for each finding of this severity. Accepted findings count as skipped.
std::vector<std::string> cards(const Report& report, Verdict severity) {
  std::vector<std::string> cards;
  for (const std::vector<Result>* results : {&report.rules, &report.results}) {
    for (const Result& result : *results) {
      for (const Finding& finding : result.findings) {
        if ((finding.accepted ? Verdict::skipped : verdict_of(finding.symptom)) != severity) continue;
        cards.push_back(
            fmt::format("<article class=\"{}\"><div><h3><b>{}</b> {}</h3><pre>{}</pre></div>{}</article>\n",
                        name_of(severity), finding.accepted ? "accepted" : name_of(severity),
                        escaped(title_of(result)), escaped(join(describe(result, finding), "\n")),
                        finding.ranges.empty() ? "" : error_plot(result)));
      }
    }
  }
  return cards;
}

// The first few are shown and the rest folded, so that the table stays within reach.
std::string findings(const Report& report) {
  std::string text;
  for (const auto& [severity, name, most_shown] : {std::tuple(Verdict::fail, "failures", 10),
                                                   {Verdict::warn, "warnings", 4},
                                                   {Verdict::skipped, "accepted", 0}}) {
    const std::vector<std::string> all = cards(report, severity);
    const auto fold = all.begin() + std::min<ptrdiff_t>(most_shown, std::ssize(all));
    text += join({all.begin(), fold}, "");
    if (fold == all.end()) continue;
    text += fmt::format("<details><summary>{}{}: {}</summary>\n{}</details>\n", most_shown > 0 ? "more " : "",
                        name, all.end() - fold, join({fold, all.end()}, ""));
  }
  return text.empty() ? "" : "<h2>Findings</h2>\n" + text;
}

std::string overview_cell(const Results& results) {
  const Verdict verdict = worst_of(results);
  if (verdict == Verdict::skipped) return R"(<td class="faint">-</td>)";
  double worst = 0;
  for (const Result* result : results) worst = std::max(worst, result->worst_ulps);
  if (verdict == Verdict::pass) return fmt::format("<td>{}</td>", figure_of(worst));
  return fmt::format(R"(<td class="{0}">{0} {1}</td>)", name_of(verdict), figure_of(worst));
}

// A row for each op and subject, and a pair of columns for each dtype.
std::string overview(const Report& report, const std::vector<Results>& ops) {
  std::vector<DType> dtypes;
  std::string text = "<h2>Worst error in ULP</h2>\n<div class=\"scroll\"><table>\n<tr><th></th><th></th>";
  for (const Result& result : report.results) {
    if (std::ranges::count(dtypes, result.dtype) != 0) continue;
    dtypes.push_back(result.dtype);
    text += fmt::format(R"(<th colspan="2">{}</th>)", name_of(result.dtype));
  }
  text += "<th></th></tr>\n<tr><th>op</th><th class=\"left\">subject</th>";
  for (size_t i = 0; i < dtypes.size(); ++i) text += "<th>forward</th><th>backward</th>";
  text += "<th>verdict, all orders</th></tr>\n";
  for (size_t place = 0; place < ops.size(); ++place) {
    std::vector<std::string> subjects;
    for (const Result* first : ops[place]) {
      if (std::ranges::count(subjects, first->subject) != 0) continue;
      if (is_definition(*first) && first->verdict <= Verdict::pass) continue;
      subjects.push_back(first->subject);
      Results row = ops[place];
      std::erase_if(row, [&](const Result* result) { return result->subject != first->subject; });
      text += fmt::format(R"(<tr><td><a href="#op{}">{}</a></td><td class="left">{}</td>)", place,
                          escaped(first->op), escaped(first->subject));
      for (const DType dtype : dtypes) {
        for (const int order : {0, 1}) {
          Results cell = row;
          std::erase_if(cell, [&](const Result* result) {
            return result->dtype != dtype || result->order != order || is_definition(*result);
          });
          text += overview_cell(cell);
        }
      }
      text += fmt::format("<td>{}</td></tr>\n", badge(worst_of(row)));
    }
  }
  return text + "</table></div>\n";
}

std::string detail_row(const Result& result) {
  const bool measured = result.inputs_checked > 0 && !is_definition(result);
  return fmt::format(
      "<tr><td>{}</td><td>{}</td><td>{}</td><td>{}</td><td>{}</td><td>{}</td><td>{}</td><td "
      "class=\"left\">{}</td></tr>\n",
      escaped(title_of(result)), badge(result.verdict), result.inputs_checked, result.inputs_unjudged,
      measured ? figure_of(result.worst_ulps) : "-",
      result.distance_to_decomposed ? figure_of(*result.distance_to_decomposed) : "-",
      std::isfinite(result.resolution) ? fmt::format("{:.2g}", result.resolution) : "-",
      escaped(join(result.notes, "; ")));
}

// A browser lays out nothing inside a closed <details>, and opens it when a link points inside.
std::string details(const Results& results, size_t place, bool open) {
  std::string plots;
  std::string rows;
  for (const Result* result : results) {
    rows += detail_row(*result);
    if (result->profile.empty()) continue;
    plots += fmt::format("<figure><figcaption>{} {}</figcaption>{}</figure>\n", badge(result->verdict),
                         escaped(title_of(*result)), error_plot(*result));
  }
  return fmt::format(R"(<details{}><summary>{} {}</summary>
<div class="figures" id="op{}">
{}</div>
<div class="scroll"><table>
<tr><th>result</th><th>verdict</th><th>inputs</th><th>unjudged</th><th>worst ULP</th><th>ULP to decomposed</th><th>resolution</th><th class="left">notes</th></tr>
{}</table></div>
</details>
)",
                     open ? " open" : "", escaped(results[0]->op), badge(worst_of(results)), place, plots,
                     rows);
}

}  // namespace

std::string to_html(const Report& report) {
  const std::vector<Results> ops = by_op(report);
  std::string body = heading(report) + findings(report) + overview(report, ops);
  body +=
      "<h2>Each op</h2>\n<p class=\"faint\">The input axis is signed and logarithmic, and compressed far "
      "from "
      "&plusmn;1. Bands mark the ranges that <b class=\"fail\">fail</b> or <b class=\"warn\">warn</b>.</p>\n";
  for (size_t place = 0; place < ops.size(); ++place) body += details(ops[place], place, ops.size() == 1);
  return web_page(fmt::format("primcheck: {}", name_of(report.verdict())), body);
}

}  // namespace prim
