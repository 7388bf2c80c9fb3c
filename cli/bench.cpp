#include "prim/bench/bench.h"

#include "commands.h"
#include "output.h"
#include "prim/checker/check.h"
#include "prim/checker/report/text.h"
#include "prim/checker/user/files.h"
#include "selection.h"

namespace prim::cli {
namespace {

// A benchmark calls the kernel in this process, so it is first tried in a child, where a crash or a hang is
// harmless.
void vet(const Selection& selection, const Subject& kernel, const Arguments& arguments,
         const BenchOptions& timed) {
  const CheckOptions options{
      .ops = timed.ops,
      .dtypes = timed.dtypes.empty() ? std::vector{DType::f32} : timed.dtypes,
      .attributes = timed.attributes,
      .shapes = timed.shapes.empty() ? std::vector<Extents>{{256, 1024}} : timed.shapes,
      .assume = arguments.assume,
      .smoke = true};
  for (const Result& result : prim::check(selection.catalogue, {&kernel, 1}, options).results) {
    for (const Finding& finding : result.findings) {
      if (finding.symptom <= Symptom::out_of_bounds) {
        fail("{} {} cannot be timed: it {}", kernel.name, pass_name(result.order),
             describe(result, finding)[0]);
      }
      if (verdict_of(finding.symptom) != Verdict::fail) continue;
      fmt::print(stderr, "prim: warning: {} {} is wrong on ordinary inputs; see prim check\n", kernel.name,
                 pass_name(result.order));
    }
  }
}

}  // namespace

int bench(const Arguments& arguments) {
  const Selection selection(arguments);
  std::optional<BenchReport> baseline;
  if (!arguments.baseline.empty())
    baseline = bench_from_json(read_file(arguments.baseline, size_t{64} << 20));
  const BenchReport* earlier = baseline ? &*baseline : nullptr;
  BenchReport report;
  Outputs outputs(arguments);
  outputs.add(arguments.json, [&] { return to_json(report); });
  outputs.add(arguments.html, [&] { return to_html(report, earlier); });

  BenchOptions options{selection.ops, selection.dtypes, arguments.attributes, selection.shapes,
                       arguments.cold};
  const std::optional<Subject> kernel = selection.kernel();
  std::vector<Subject> subjects = selection.builtin(kernel ? kernel->device : selection.device());
  if (kernel) {
    vet(selection, *kernel, arguments, options);
    subjects.insert(subjects.begin(), *kernel);
  }
  {
    ProgressLine progress;
    options.progress = std::ref(progress);
    report = prim::bench(selection.catalogue, subjects, options);
  }
  outputs.write([&](bool) { return to_text(report, earlier); });
  return 0;
}

}  // namespace prim::cli
