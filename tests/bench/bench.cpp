#include "prim/bench/bench.h"

#include <algorithm>
#include <set>

#include "prim/backends/compiler/compiler.h"
#include "prim/checker/builtin.h"
#include "prim/ir/error.h"
#include "prim/vjp/derivatives.h"
#include "tests/catch.h"

namespace prim {
namespace {

BenchReport bench_builtin(const BenchOptions& options) {
  return bench(builtin_catalogue(), builtin_subjects(builtin_catalogue(), Device::cpu), options);
}

BenchReport bench_own(const Callable& callable, const BenchOptions& options) {
  const Subject subject = local_subject("mine.c", Device::cpu, 0, [=] { return callable; });
  return bench(builtin_catalogue(), {&subject, 1}, options);
}

BenchReport specimen(double fused_seconds, std::string kernel) {
  const auto timing = [](std::string subject, double seconds) {
    return Timing{"swish", "", DType::f32, {256, 1024},   0, subject, 2'000'000,
                  seconds, 0,  4e10,       5e-5 / seconds};
  };
  return {.machine = "a machine",
          .isa = "avx2",
          .threads = 2,
          .timings = {timing(kernel, 2e-4), timing("fused", fused_seconds), timing("decomposed", 1e-3)}};
}

TEST_CASE("each subject is timed forward and backward, with the bytes that must move", "[bench]") {
  const BenchReport report = bench_builtin(
      {.ops = {"rms_norm"}, .dtypes = {DType::bf16}, .attributes = {"eps=0.5"}, .shapes = {{4, 32}}});
  std::vector<std::string> subjects{"fused", "decomposed"};
  if (compiler_obstacle(Device::cpu).empty()) subjects.insert(subjects.begin() + 1, "compiled");
  const size_t count = subjects.size();
  REQUIRE(report.timings.size() == 2 * count);
  for (size_t i = 0; i < 2 * count; ++i) {
    const Timing& timing = report.timings[i];
    CHECK(timing.subject == subjects[i % count]);
    CHECK(timing.order == (i < count ? 0 : 1));
    CHECK(timing.bytes == 2 * (i < count ? 2 * 128 + 32 : 3 * 128 + 2 * 32));
    CHECK_THAT(timing.attributes, mentions("eps=0.5"));
  }
  CHECK(to_json(bench_from_json(to_json(report))) == to_json(report));
}

TEST_CASE("a subject gets inputs in the op's domain, and other buffers each call if cold", "[bench]") {
  for (const bool cold : {false, true}) {
    std::set<const void*> buffers;
    bool in_domain = true;
    const Callable observe = [&](const Call& call) {
      const auto* x = static_cast<const float*>(call.inputs[0].data);
      if (buffers.insert(x).second)
        in_domain &= std::all_of(x, x + call.inputs[0].count(), [](float value) { return value > 0; });
    };
    CHECK(bench_own(observe, {.ops = {"log"}, .shapes = {{100'000}}, .cold = cold}).timings.size() == 1);
    CHECK(in_domain);
    CHECK((buffers.size() > 1) == cold);
  }
}

TEST_CASE("what a subject throws reaches the caller, and the next run works", "[bench]") {
  const BenchOptions options{.ops = {"relu"}, .shapes = {{8}}};
  int calls = 0;
  const Callable tires = [&](const Call&) {
    if (++calls > 20) fail("worn out");
  };
  CHECK_THROWS_WITH(bench_own(tires, options), "worn out");
  CHECK(bench_own([](const Call&) {}, options).timings.size() == 1);
}

TEST_CASE("a request that cannot be timed is refused", "[bench]") {
  CHECK_THROWS_WITH(bench_builtin({.shapes = {{0, 8}}}), mentions("0x8 is empty"));
  CHECK_THROWS_WITH(bench_builtin({.shapes = {{1 << 24, 1 << 24}}}), mentions("GB of memory"));
  CHECK_THROWS_WITH(bench_builtin({.ops = {"swsh"}}), mentions("'swish'"));
  CHECK_THROWS_WITH(bench_builtin({.dtypes = {DType::i32}}), mentions("i32"));
  CHECK_THROWS_WITH(bench_from_json(R"({"format": "primcheck report"})"), mentions("its format is"));
}

TEST_CASE("the table gives time, bandwidth, share of copy, speed-up and change", "[bench]") {
  const BenchReport report = specimen(1e-4, "mine.c");
  CHECK_THAT(to_text(report), mentions("100 us  20.0      50%") && mentions("10.0x") &&
                                  mentions("a machine, avx2, 2 threads") && !mentions("change"));
  BenchReport baseline = specimen(1.25e-4, "moved/mine.c");
  CHECK_THAT(to_text(report, &baseline), mentions("50%    -20%") && mentions("25%     +0%"));
  baseline.timings[1].crowded = true;
  CHECK_THAT(to_text(baseline), mentions("!125 us") && mentions("other processes"));
  baseline.threads = 1;
  baseline.timings.clear();
  CHECK_THAT(to_text(report, &baseline), mentions("none of these") && mentions("avx2, 1 thread,"));
}

TEST_CASE("the page charts each timing, and names stay text", "[bench]") {
  const BenchReport report = specimen(1e-4, "<script>.c");
  CHECK_THAT(to_html(report, &report), mentions("<title>fused: 50% of copy") && mentions("class=\"mark\"") &&
                                           mentions("&#60;script&#62;.c") && !mentions("<script"));
}

}  // namespace
}  // namespace prim
