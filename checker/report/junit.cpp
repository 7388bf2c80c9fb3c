#include "prim/checker/report/junit.h"

#include <algorithm>

#include "prim/checker/report/markup.h"
#include "prim/checker/report/text.h"
#include "prim/ir/error.h"
#include "prim/ir/text.h"

namespace prim {
namespace {

std::string test_case(const Result& result, bool strict) {
  std::vector<std::string> failures;
  std::vector<std::string> symptoms;
  std::vector<std::string> remarks;
  for (const Finding& finding : result.findings) {
    const std::string text = join(describe(result, finding), "\n");
    if (!finding.accepted && (strict || verdict_of(finding.symptom) == Verdict::fail)) {
      failures.push_back(text);
      symptoms.emplace_back(name_of(finding.symptom));
    } else {
      remarks.push_back((finding.accepted ? "accepted: " : "warning: ") + text);
    }
  }
  for (const std::string& note : result.notes) remarks.push_back("note: " + note);

  std::string body;
  if (result.verdict == Verdict::fail) {
    // One element for all findings, since many readers show only the first.
    const std::string text = join(failures, "\n\n");
    body += fmt::format("      <failure type=\"{}\" message=\"{}\">{}</failure>\n", join(symptoms, " "),
                        escaped(text.substr(0, text.find('\n'))), escaped(text));
  } else if (result.verdict == Verdict::skipped) {
    body += fmt::format("      <skipped message=\"{}\"/>\n",
                        escaped(result.notes.empty() ? "no input was checked" : join(result.notes, "; ")));
  }
  if (!remarks.empty())
    body += fmt::format("      <system-out>{}</system-out>\n", escaped(join(remarks, "\n\n")));
  return fmt::format("    <testcase classname=\"{}\" name=\"{}\"{}\n", escaped(result.op),
                     escaped(title_of(result)), body.empty() ? "/>" : ">\n" + body + "    </testcase>");
}

ptrdiff_t count_of(const std::vector<Result>& results, Verdict verdict) {
  return std::ranges::count(results, verdict, &Result::verdict);
}

std::string test_suite(std::string_view name, const std::vector<Result>& results, bool strict) {
  if (results.empty()) return "";
  std::string text = fmt::format(
      "  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"0\" skipped=\"{}\">\n", name,
      results.size(), count_of(results, Verdict::fail), count_of(results, Verdict::skipped));
  for (const Result& result : results) text += test_case(result, strict);
  return text + "  </testsuite>\n";
}

}  // namespace

std::string to_junit(const Report& report) {
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="primcheck" tests="{}" failures="{}" errors="0" time="{:.3f}">
{}{}</testsuites>
)",
                     report.results.size() + report.rules.size(),
                     count_of(report.results, Verdict::fail) + count_of(report.rules, Verdict::fail),
                     report.seconds, test_suite("results", report.results, report.strict),
                     test_suite("rules", report.rules, report.strict));
}

}  // namespace prim
