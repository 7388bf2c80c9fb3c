#include <cmath>

#include "prim/checker/check.h"
#include "prim/checker/report/accept.h"
#include "prim/checker/report/json.h"
#include "prim/checker/report/merge.h"
#include "prim/vjp/derivatives.h"
#include "tests/catch.h"

namespace prim {
namespace {

// Checks a relu that is wrong from 100 up and, if `worse`, also from -2 to -1.
Report check_faulty_relu(uint64_t seed, bool worse = false, int shard = 1, int shards = 1) {
  Callable relu = [=](const Call& call) {
    const auto* x = static_cast<const float*>(call.inputs[0].data);
    auto* y = static_cast<float*>(call.outputs[0].data);
    for (int64_t i = 0, count = call.inputs[0].count(); i < count; ++i)
      y[i] = worse && x[i] >= -2 && x[i] <= -1 ? 1 : (x[i] > 100 ? 100 : (x[i] <= 0 ? 0 : x[i]));
  };
  const Subject subject = local_subject("relu.c", Device::cpu, 0, [=] { return relu; });
  return check(builtin_catalogue(), {&subject, 1},
               {.ops = {"relu"}, .dtypes = {DType::f32}, .seed = seed, .shard = shard, .shards = shards});
}

Report report_with(Finding finding, std::string subject = "mine.c", DType dtype = DType::f32) {
  Report report;
  report.results = {{.op = "swish",
                     .dtype = dtype,
                     .subject = subject,
                     .order = 1,
                     .inputs_checked = 1,
                     .findings = {finding}}};
  report.settle();
  return report;
}

Report wrong_for(std::vector<Range> ranges) {
  return report_with({Symptom::wrong_value, "sweep", 1, ranges});
}

Report shard(int number, int shards, uint64_t seed = 0, DType dtype = DType::f32) {
  Report report = report_with({Symptom::crash}, "mine.c", dtype);
  report.shard = number;
  report.shards = shards;
  report.seed = seed;
  return report;
}

bool accepts(std::string_view known, Report report) {
  accept_known(report, known);
  return report.ok();
}

TEST_CASE("the shards of a run merge to the whole run", "[report]") {
  Report whole = check_faulty_relu(1, true);
  std::vector<Report> shards;
  for (const int number : {3, 1, 2})
    shards.push_back(report_from_json(to_json(check_faulty_relu(1, true, number, 3))));
  Report merged = merge_reports(shards);
  REQUIRE(whole.verdict() == Verdict::fail);
  whole.seconds = merged.seconds = 0;
  // Causes and assumptions are guessed from all the probes that ran, which no shard knows.
  for (Report* report : {&whole, &merged}) {
    for (Finding& finding : report->results.at(0).findings) finding.cause = finding.assumption = "";
  }
  CHECK(to_json(merged) == to_json(whole));
}

TEST_CASE("merging refuses shards that do not make a run", "[report]") {
  const auto merge = [](std::vector<Report> reports) { return merge_reports(reports); };
  CHECK_THROWS_WITH(merge({}), mentions("no report"));
  CHECK_THROWS_WITH(merge({shard(1, 3), shard(3, 3)}), "shard 2/3 is missing");
  CHECK_THROWS_WITH(merge({shard(1, 2), shard(2, 2), shard(2, 2)}), "shard 2/2 is given more than once");
  CHECK_THROWS_WITH(merge({shard(1, 2), shard(2, 2, 7)}), mentions("shard 2/2 has seed 7"));
  CHECK_THROWS_WITH(merge({shard(1, 2), shard(2, 2, 0, DType::f16)}), mentions("same arguments"));

  const Report matrix = merge({shard(1, 2), shard(2, 2, 5, DType::f16), shard(2, 2),
                               shard(1, 2, 5, DType::f16), shard(1, 1, 9, DType::f64)});
  REQUIRE(matrix.results.size() == 3);
  CHECK(matrix.results[1].inputs_checked == 2);
  CHECK(matrix.shards == 1);
}

TEST_CASE("merged findings keep the most ordinary sample and the smallest shape", "[report]") {
  const auto part = [](double x, int64_t length, Range range) {
    return report_with({Symptom::wrong_value, "sweep", 2, {range}, Sample{{{"x", x}}}, Extents{length}});
  };
  Report idle = part(0, 0, {});
  idle.results[0].inputs_checked = 0;
  idle.results[0].findings.clear();
  const Report merged = merge_reports(
      std::vector{idle, part(1e9, 1, {.low = 1e9, .high = 1e9}), part(3, 17, {.low = 3, .high = 4}),
                  part(5, 9, {.low = 4.5, .high = 8}),
                  report_with({Symptom::huge_inputs, "sweep", 1, {{.low = 1e9, .high = HUGE_VAL}}})});
  REQUIRE(merged.results.at(0).findings.size() == 1);
  const Finding& finding = merged.results[0].findings[0];
  CHECK(merged.verdict() == Verdict::fail);
  CHECK(finding.count == 6);
  CHECK(finding.sample->inputs[0].second == 3);
  CHECK(finding.smallest_shape == Extents{1});
  REQUIRE(finding.ranges.size() == 2);
  CHECK(finding.ranges[0].high == 8);
  CHECK(finding.ranges[1].high == HUGE_VAL);
}

TEST_CASE("a recorded fault is known under another seed, and a further one is new", "[report]") {
  const Report first = check_faulty_relu(1);
  const Report again = check_faulty_relu(2);
  const Report worse = check_faulty_relu(2, true);
  REQUIRE_FALSE(again.ok());
  for (const std::string& known : {to_json(first), to_accept_lines(first)}) {
    CHECK(accepts(known, again));
    CHECK_FALSE(accepts(known, worse));
  }
}

TEST_CASE("lines of known findings take any reasonable spelling", "[report]") {
  const Report report = wrong_for({{Range::nan, -HUGE_VAL, -84.3}});
  for (const char* known :
       {"swish backward f32 wrong_value", "* * * *", "swish * * * -inf:-88",
        "swish * * * -inf:-1000\nswish * * * -1000:-84",
        "\xef\xbb\xbf# ours\r\n\r\n SiLU\tBackward  Float32 WRONG_VALUE -Inf:-84 # why\r\n"}) {
    CAPTURE(known);
    CHECK(accepts(known, report));
  }
  for (const char* known : {"", "relu * * *", "* forward * *", "* * f16 *", "* * * crash",
                            "* * * * -inf:-1000", "* * * * 84:inf nan"}) {
    CAPTURE(known);
    CHECK_FALSE(accepts(known, report));
  }
  CHECK_FALSE(accepts("* * * * -inf:inf", wrong_for({{Range::number, NAN, NAN}})));
  CHECK(accepts("* * * * nan", wrong_for({{Range::number, NAN, NAN}})));
  CHECK(accepts("* * * * 1e-45:1", wrong_for({{Range::number, 0, 1}})));
  for (const char* bad : {"swish backward", "* sideways * *", "* * f33 *", "* * * typo", "* * * * 2:1",
                          "* * * * 1", "* * * * a:b", "* * * * probe=nothing"})
    CHECK_THROWS_WITH(accepts(std::string("# ours\n\n") + bad, report), mentions("line 3"));
}

TEST_CASE("a recorded report tells subjects and attributes apart, but not paths", "[report]") {
  const Finding crash{Symptom::crash};
  const std::string known = to_json(report_with(crash));
  CHECK(accepts(known, report_with(crash, "moved/mine.c")));
  CHECK_FALSE(accepts(known, report_with(crash, "fused")));
  CHECK_FALSE(accepts(to_json(report_with(crash, "decomposed")), report_with(crash, "fused")));
  Report other = report_with(crash);
  other.results[0].attributes = "beta=2";
  CHECK_FALSE(accepts(known, other));
}

TEST_CASE("a wrong value without ranges is new if another family of probes finds it", "[report]") {
  const auto found_by = [](const char* probe) { return report_with({Symptom::wrong_value, probe}); };
  for (const std::string& known :
       {to_json(found_by("large_mean")), to_accept_lines(found_by("large_mean"))}) {
    CHECK(accepts(known, found_by("constant_rows")));
    CHECK_FALSE(accepts(known, found_by("masks")));
    CHECK_FALSE(accepts(known, found_by("ordinary")));
  }
  CHECK(accepts(to_json(found_by("ordinary")), found_by("masks")));
  CHECK_FALSE(accepts("* * * * 88:inf", found_by("layouts")));
}

TEST_CASE("a fault of place is known whatever values lay there, and hides no fault of values", "[report]") {
  const auto tail_holding = [](double x) {
    return report_with({Symptom::wrong_value, "sizes", 1, {{.low = x, .high = x}}, Sample{.index = {8}}});
  };
  for (const std::string& known : {to_json(tail_holding(1)), to_accept_lines(tail_holding(1))}) {
    CHECK(accepts(known, tail_holding(-50)));
    CHECK_FALSE(accepts(known, wrong_for({{.low = 88, .high = HUGE_VAL}})));
  }
}

}  // namespace
}  // namespace prim
