#include <cmath>

#include "prim/checker/report/html.h"
#include "prim/checker/report/json.h"
#include "prim/checker/report/junit.h"
#include "prim/checker/report/markup.h"
#include "tests/catch.h"

namespace prim {
namespace {

const std::string hostile = "<script>&\"]]>\x1b\xff\xc3\xa9\xee\xbe\x80.c";
const std::string hostile_escaped = "&#60;script&#62;&#38;&#34;]]&#62;\\x1b\\xff\xc3\xa9\xee\xbe\x80.c";

Report specimen() {
  const Finding wrong{.symptom = Symptom::wrong_value,
                      .probe = "sweep",
                      .count = int64_t{1} << 40,
                      .ranges = {{Range::nan, -HUGE_VAL, -84.3}, {Range::number, NAN, NAN}},
                      .sample = Sample{{{"x", -85}, {"dy", -0.0}}, "dx", {3, 4}, NAN, -1.02e-35, 5e-324},
                      .smallest_shape = Extents{},
                      .detail = hostile,
                      .cause = "an overflow",
                      .assumption = "range=-84:inf",
                      .replay = "prim check swish"};
  Report report{.seed = UINT64_MAX, .shard = 2, .shards = 3, .seconds = 0.1, .machine = hostile};
  report.compile_lines = {hostile};
  report.results = {{.op = "swish",
                     .dtype = DType::bf16,
                     .subject = hostile,
                     .order = 1,
                     .inputs_checked = 100,
                     .worst_ulps = 1.0 / 3,
                     .distance_to_decomposed = HUGE_VAL,
                     .input = hostile,
                     .profile = {{-96, HUGE_VAL}, {0, 0}, {1.25, 1.0 / 3}},
                     .findings = {wrong}},
                    {.op = hostile,
                     .attributes = hostile,
                     .inputs_checked = 1,
                     .profile = {{2, 1}},
                     .findings = {{Symptom::flushed}}},
                    {.op = "log", .device = Device::cuda, .order = 2, .notes = {hostile}}};
  report.rules = {{.op = "swish", .subject = "rule", .inputs_checked = 5}};
  report.settle();
  return report;
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  return text.replace(text.find(from), from.size(), to);
}

size_t occurrences(std::string_view text, std::string_view part) {
  size_t count = 0;
  for (size_t at = text.find(part); at != text.npos; at = text.find(part, at + 1)) ++count;
  return count;
}

TEST_CASE("a report comes back from JSON exactly", "[report]") {
  const std::string text = to_json(specimen());
  const Report back = report_from_json(text);
  CHECK(to_json(back) == text);
  CHECK(back.seed == UINT64_MAX);
  const Result& result = back.results.at(0);
  CHECK(result.subject == hostile);
  CHECK(result.profile == specimen().results[0].profile);
  CHECK(result.worst_ulps == 1.0 / 3);
  CHECK(result.resolution == HUGE_VAL);
  const Finding& finding = result.findings.at(0);
  CHECK(finding.count == int64_t{1} << 40);
  CHECK(finding.ranges.at(0).low == -HUGE_VAL);
  CHECK(std::isnan(finding.sample->got));
  CHECK(std::signbit(finding.sample->inputs.at(1).second));
  CHECK(finding.sample->allowed == 5e-324);
  CHECK(finding.smallest_shape == Extents{});
  CHECK_FALSE(back.results.at(1).findings.at(0).smallest_shape);

  CHECK_THAT(text, mentions(R"("verdict": "fail")"));
  CHECK_THAT(text, mentions(R"("pass":"backward","verdict":"fail","inputs_checked":100)"));
  CHECK_THAT(text, mentions(R"("message":"outside the bound for)"));
  CHECK(to_json(report_from_json("\xef\xbb\xbf" + replaced(text, "\n", "\r\n"))) == text);
}

TEST_CASE("JSON that is not a report is refused with the cause", "[report]") {
  const std::string text = to_json(specimen());
  const std::pair<std::string, std::string> cases[]{
      {" ", "empty"},
      {text.substr(0, text.size() / 2), "cut short"},
      {"hello", "not JSON"},
      {"[]", "must be an object"},
      {std::string(1'000'000, '['), "nested"},
      {replaced(text, "primcheck report", "primcheck benchmark"), "its format is 'primcheck benchmark'"},
      {replaced(text, R"("version": 1)", R"("version": 2)"), "version 2"},
      {replaced(text, R"("shard": 2)", R"("shard": 4)"), "shard must be"},
      {replaced(text, R"("shard": 2)", R"("shard": 4294967298)"), "out of range"},
      {replaced(text, ":100,", ":\"100\","), "results[0].inputs_checked must be a whole number"},
      {replaced(text, "wrong_value", "wrong_valeu"), "did you mean 'wrong_value'"},
      {replaced(text, "\"dtype\"", "\"type\""), "results[0] has no 'dtype'"},
      {replaced(text, "-84.3,", "1e999,"), "overflow"},
  };
  for (const auto& [bad, cause] : cases) CHECK_THROWS_WITH(report_from_json(bad), mentions(cause));
}

TEST_CASE("bytes that XML cannot hold are spelt out", "[report]") {
  CHECK(escaped(hostile) == hostile_escaped);
  CHECK(escaped({"\0", 1}) == "\\x00");
  CHECK(escaped("\xc0\xaf \xed\xa0\x80 \xef\xbf\xbf \xe2\x82") ==
        R"(\xc0\xaf \xed\xa0\x80 \xef\xbf\xbf \xe2\x82)");
  CHECK(escaped("\xf0\x9f\x98\x80\n") == "\xf0\x9f\x98\x80\n");
}

TEST_CASE("names stay text in JUnit and HTML", "[report]") {
  for (const std::string& text : {to_junit(specimen()), to_html(specimen())}) {
    CHECK_THAT(text, mentions(hostile_escaped));
    for (const char* raw : {"<script", "]]>", "\x1b", "\xff"}) CHECK(occurrences(text, raw) == 0);
  }
}

TEST_CASE("JUnit has a test case for each result and rule", "[report]") {
  Report report = specimen();
  const std::string text = to_junit(report);
  CHECK(occurrences(text, "<testcase ") == 4);
  CHECK(occurrences(text, "<failure ") == 1);
  CHECK(occurrences(text, "<skipped ") == 1);
  CHECK_THAT(text, mentions(R"(tests="4" failures="1")"));
  CHECK_THAT(text, mentions("likely cause: an overflow"));
  CHECK_THAT(text, mentions("<system-out>warning: flushes"));

  report.strict = true;
  report.results[0].findings[0].accepted = true;
  report.settle();
  CHECK(occurrences(to_junit(report), "<failure ") == 1);
  CHECK_THAT(to_junit(report), mentions(R"(<failure type="flushed")") && mentions("accepted: "));
}

TEST_CASE("the page puts findings first, plots each profile and marks failing ranges", "[report]") {
  const std::string page = to_html(specimen());
  CHECK(page.find("an overflow") < page.find("<table"));
  CHECK(occurrences(page, "<figure>") == 2);
  CHECK_THAT(page, mentions(R"(<g class="fail"><title>outside the bound)"));
  for (const char* absent : {"http:", "https:", "Vnan", "Vinf"}) CHECK(occurrences(page, absent) == 0);
  CHECK_THAT(to_html(Report{}), mentions("skipped"));
}

}  // namespace
}  // namespace prim
