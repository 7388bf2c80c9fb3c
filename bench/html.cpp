#include <algorithm>

#include "prim/bench/table.h"
#include "prim/checker/report/markup.h"
#include "prim/checker/symptom.h"
#include "prim/ir/error.h"

namespace prim {
namespace {

constexpr double left = 90, full_copy = 290, longest = 1.3 * full_copy, top = 18;
constexpr double bar_pitch = 13, op_gap = 7;
constexpr ptrdiff_t colours = 4;

bool same_chart(const Timing& a, const Timing& b) {
  return a.dtype == b.dtype && a.shape == b.shape && a.order == b.order;
}

ptrdiff_t series_of(const TimingTable& table, const std::string& subject) {
  return (std::ranges::find(table.subjects, subject) - table.subjects.begin()) % colours;
}

double length_of(double share) { return std::clamp(share * full_copy, 1.0, longest); }

// A bar for each op and subject that shares its dtype, shape and pass with `first`.
std::string chart(const Timing& first, const BenchReport& report, const BenchReport* baseline,
                  const TimingTable& table) {
  std::string bars;
  double y = top;
  const Timing* previous = nullptr;
  for (const Timing& timing : report.timings) {
    if (!same_chart(timing, first)) continue;
    if (previous == nullptr || previous->op != timing.op) {
      y += op_gap;
      bars +=
          fmt::format(R"(<text class="end" x="{}" y="{}">{}</text>)", left - 6, y + 10, escaped(timing.op));
    }
    double end = length_of(timing.share_of_copy);
    bars += fmt::format(R"(<rect class="bar series{}" x="{}" y="{}" width="{:.1f}" height="11">)"
                        R"(<title>{}: {:.0f}% of copy bandwidth</title></rect>)",
                        series_of(table, timing.subject), left, y, end, escaped(timing.subject),
                        100 * timing.share_of_copy);
    if (const Timing* old = counterpart(timing, baseline)) {
      bars += fmt::format(R"(<path class="mark" d="M{:.1f} {}v13"/>)", left + length_of(old->share_of_copy),
                          y - 1);
      end = std::max(end, length_of(old->share_of_copy));
    }
    bars += fmt::format("<text class=\"start\" x=\"{:.1f}\" y=\"{}\">{}</text>\n", left + end + 4, y + 10,
                        format_seconds(timing.seconds));
    y += bar_pitch;
    previous = &timing;
  }
  std::string grid;
  for (const double share : {0.0, 0.25, 0.5, 0.75, 1.0}) {
    grid += fmt::format(R"(<path class="grid" d="M{0} {1}V{2}"/><text x="{0}" y="13">{3}%</text>)",
                        left + share * full_copy, top, y + 4, 100 * share);
  }
  return fmt::format(R"(<figure><figcaption>{} {} {}</figcaption><svg viewBox="0 0 520 {}" role="img" )"
                     "aria-label=\"share of copy bandwidth\">{}\n{}</svg></figure>\n",
                     name_of(first.dtype), to_string(first.shape), pass_name(first.order), y + 6, grid, bars);
}

std::string charts(const BenchReport& report, const BenchReport* baseline, const TimingTable& table) {
  std::string text = "<h2>Share of copy bandwidth</h2>\n<p>";
  for (const std::string& subject : table.subjects)
    text += fmt::format(R"(<b class="series{}">&#9632; {}</b> &nbsp; )", series_of(table, subject),
                        escaped(subject));
  text += fmt::format("<span class=\"faint\">Longer is faster.{}</span></p>\n<div class=\"figures\">\n",
                      baseline != nullptr ? " A tick marks the baseline." : "");
  for (const Timing& timing : report.timings) {
    if (&*std::ranges::find_if(report.timings, [&](const Timing& t) { return same_chart(t, timing); }) ==
        &timing)
      text += chart(timing, report, baseline, table);
  }
  return text + "</div>\n";
}

std::string figures(const TimingTable& table) {
  std::string titles;
  std::string headings;
  for (const TimingTable::Group& group : table.groups) {
    titles += fmt::format(R"(<th colspan="{}">{}</th>)", group.columns.size(), escaped(group.title));
    for (const std::string& column : group.columns) headings += fmt::format("<th>{}</th>", column);
  }
  std::string text = fmt::format(
      "<h2>Timings</h2>\n<div class=\"scroll\"><table>\n<tr>{}</tr>\n<tr>{}</tr>\n", titles, headings);
  for (const std::vector<std::string>& row : table.rows) {
    text += "<tr>";
    for (const std::string& cell : row) text += fmt::format("<td>{}</td>", escaped(cell));
    text += "</tr>\n";
  }
  return text + "</table></div>\n";
}

}  // namespace

std::string to_html(const BenchReport& report, const BenchReport* baseline) {
  const TimingTable table(report, baseline);
  std::string body = "<h1>primcheck benchmark</h1>\n";
  for (const std::string& remark : table.remarks)
    body += fmt::format("<p class=\"faint\">{}</p>\n", escaped(remark));
  return web_page("primcheck benchmark", body + charts(report, baseline, table) + figures(table));
}

}  // namespace prim
