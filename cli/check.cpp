// The commands that end in a verdict: check and merge.
#include "prim/checker/check.h"

#include "commands.h"
#include "models.h"
#include "output.h"
#include "prim/checker/conformance.h"
#include "prim/checker/report/accept.h"
#include "prim/checker/report/html.h"
#include "prim/checker/report/json.h"
#include "prim/checker/report/junit.h"
#include "prim/checker/report/merge.h"
#include "prim/checker/report/text.h"
#include "prim/checker/user/files.h"
#include "prim/formats/model_files.h"
#include "prim/ir/text.h"
#include "selection.h"

namespace prim::cli {
namespace {

constexpr size_t most_report_bytes = size_t{64} << 20;

template <class Read>
auto from_file(const std::string& path, Read read) {
  const std::string text = read_file(path, most_report_bytes);
  try {
    return read(text);
  } catch (const Error& error) {
    fail("{}: {}", path, error.what());
  }
}

// All that can be refused is refused before `produce` starts on its long work.
int conclude(const Arguments& arguments, const std::function<Report()>& produce) {
  Report report;
  Outputs outputs(arguments);
  outputs.add(arguments.json, [&] { return to_json(report); });
  outputs.add(arguments.junit, [&] { return to_junit(report); });
  outputs.add(arguments.html, [&] { return to_html(report); });
  outputs.add(arguments.known, [&] { return to_accept_lines(report); });
  Words accepted;
  for (const std::string& path : arguments.accept) {
    accepted.push_back(from_file(path, [&](const std::string& text) {
      accept_known(report, text);
      return text;
    }));
  }

  report = produce();
  report.strict = report.strict || arguments.strict;
  report.settle();
  for (const std::string& text : accepted) accept_known(report, text);
  outputs.write([&](bool colour) { return to_text(report, colour); });
  if (report.verdict() == Verdict::skipped) fail("nothing was checked");
  return report.ok() ? 0 : 1;
}

}  // namespace

int check(const Arguments& arguments) {
  if (std::ranges::any_of(arguments.ops, names_model))
    return conclude(arguments, [&] { return model_report(arguments); });
  if (!arguments.inputs.empty() || !arguments.function.empty())
    fail("--input and --function go with a model");
  const Selection selection(arguments);
  const Words shard = split(arguments.shard, '/');
  if (shard.size() != 2) fail("--shard takes I/N, such as 1/4, not {}", prim::quoted(arguments.shard));
  const auto small = [](const std::string& text) {
    return static_cast<int>(std::clamp<int64_t>(parse_integer(text, "--shard"), -1, INT32_MAX));
  };
  CheckOptions options{
      selection.ops,        selection.dtypes, arguments.attributes,
      selection.shapes,     arguments.grad,   arguments.assume,
      arguments.exhaustive, arguments.strict, static_cast<uint64_t>(parse_integer(arguments.seed, "--seed")),
      small(shard[0]),      small(shard[1])};
  return conclude(arguments, [&] {
    const std::optional<OutsideBackend> backend = selection.backend();
    const std::optional<Subject> kernel = backend ? std::nullopt : selection.kernel();
    ProgressLine progress;
    options.progress = std::ref(progress);
    if (backend) return check_backend(selection.catalogue, backend->subject, backend->target, options);
    return prim::check(selection.catalogue,
                       kernel ? std::vector{*kernel} : selection.builtin(selection.device()), options);
  });
}

int merge(const Arguments& arguments) {
  return conclude(arguments, [&] {
    std::vector<Report> reports;
    for (const std::string& path : arguments.reports) reports.push_back(from_file(path, report_from_json));
    return merge_reports(reports);
  });
}

}  // namespace prim::cli
