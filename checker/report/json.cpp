#include "prim/checker/report/json.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "prim/checker/report/json_node.h"
#include "prim/checker/report/text.h"
#include "prim/ir/text.h"

namespace prim {
namespace {

constexpr JsonNode::Format format{"primcheck report", 1};

const std::vector<std::string> got_names{"number", "nan", "infinity"};

std::string_view got_name(Range::Got got) { return got_names.at(got); }

Range::Got parse_got(std::string_view name) {
  const auto found = std::ranges::find(got_names, name);
  if (found == got_names.end()) throw unknown_name("kind of result", name, got_names);
  return static_cast<Range::Got>(found - got_names.begin());
}

// For what is derived from other fields, and so is written but not read.
void write_only(const JsonNode& node, std::string_view key, std::string_view text) {
  std::string value(text);
  if (!node.reading()) node[key].bind(value);
}

}  // namespace

static void bind_json(const JsonNode& node, Range& range) {
  node["low"].bind(range.low);
  node["high"].bind(range.high);
  node["got"].bind(range.got, got_name, parse_got);
  if (node.reading() && (range.low > range.high || std::isnan(range.low) != std::isnan(range.high)))
    node.refuse("must run from low to high");
}

static void bind_json(const JsonNode& node, std::pair<std::string, double>& input) {
  node["name"].bind(input.first);
  node["value"].bind(input.second);
}

static void bind_json(const JsonNode& node, Sample& sample) {
  node["inputs"].bind(sample.inputs);
  node["output"].bind(sample.output);
  node["index"].bind(sample.index);
  node["got"].bind(sample.got);
  node["exact"].bind(sample.exact);
  node["allowed"].bind(sample.allowed);
}

static void bind_json(const JsonNode& node, Finding& finding) {
  node["symptom"].bind(finding.symptom, name_of, parse_symptom);
  write_only(node, "severity", name_of(verdict_of(finding.symptom)));
  node["accepted"].bind(finding.accepted);
  node["probe"].bind(finding.probe);
  node["count"].bind(finding.count);
  node["ranges"].bind(finding.ranges);
  node["sample"].bind(finding.sample);
  node["smallest_shape"].bind(finding.smallest_shape);
  node["detail"].bind(finding.detail);
  node["cause"].bind(finding.cause);
  node["assumption"].bind(finding.assumption);
  node["replay"].bind(finding.replay);
}

namespace {

// Profiles share their inputs, so the document lists those once, and a profile is the error at each, or null.
void bind_profile(const JsonNode& node, std::map<double, double>& profile,
                  const std::vector<double>& inputs) {
  const size_t length = node.list(profile.empty() ? 0 : inputs.size());
  if (length != 0 && length != inputs.size()) node.refuse("must be as long as profile_inputs");
  for (size_t i = 0; i < length; ++i) {
    std::optional<double> ulps;
    if (profile.contains(inputs[i])) ulps = profile[inputs[i]];
    node.at(i).bind(ulps);
    if (ulps) profile[inputs[i]] = *ulps;
  }
}

void bind_result(const JsonNode& node, Result& result, const std::vector<double>& profile_inputs) {
  node["op"].bind(result.op);
  node["attributes"].bind(result.attributes);
  node["dtype"].bind(result.dtype);
  node["device"].bind(result.device);
  node["subject"].bind(result.subject);
  node["pass"].bind(result.order, pass_name, parse_pass);
  node["verdict"].bind(result.verdict, name_of, parse_verdict);
  node["inputs_checked"].bind(result.inputs_checked);
  node["inputs_unjudged"].bind(result.inputs_unjudged);
  node["worst_ulps"].bind(result.worst_ulps);
  node["resolution"].bind(result.resolution);
  node["distance_to_decomposed"].bind(result.distance_to_decomposed);
  node["input"].bind(result.input);
  node["notes"].bind(result.notes);
  node["findings"].bind(result.findings);
  for (size_t i = 0; i < result.findings.size() && !node.reading(); ++i)
    write_only(node["findings"].at(i), "message", join(describe(result, result.findings[i]), "\n"));
  bind_profile(node["profile"], result.profile, profile_inputs);
}

void bind_results(const JsonNode& node, std::vector<Result>& results, const std::vector<double>& inputs) {
  for (size_t i = 0, length = node.list(results.size()); i < length; ++i)
    bind_result(node.at(i), node.reading() ? results.emplace_back() : results[i], inputs);
}

std::vector<double> profile_inputs_of(const Report& report) {
  std::set<double> inputs;
  for (const std::vector<Result>* results : {&report.rules, &report.results}) {
    for (const Result& result : *results) {
      for (const auto& [input, ulps] : result.profile) inputs.insert(input);
    }
  }
  return {inputs.begin(), inputs.end()};
}

void bind_report(const JsonNode& node, Report& report) {
  write_only(node, "verdict", name_of(report.verdict()));
  node["seed"].bind(report.seed);
  node["strict"].bind(report.strict);
  node["shard"].bind(report.shard);
  node["shards"].bind(report.shards);
  if (report.shard < 1 || report.shard > report.shards) node["shard"].refuse("must be from 1 to shards");
  node["seconds"].bind(report.seconds);
  node["machine"].bind(report.machine);
  node["compile_lines"].bind(report.compile_lines);
  std::vector<double> inputs = profile_inputs_of(report);
  node["profile_inputs"].bind(inputs);
  if (!std::ranges::all_of(inputs, [](double x) { return std::isfinite(x); }))
    node["profile_inputs"].refuse("must be finite");
  bind_results(node["results"], report.results, inputs);
  bind_results(node["rules"], report.rules, inputs);
}

}  // namespace

std::string to_json(const Report& report) {
  Report fields = report;
  return JsonNode::write(format, [&](const JsonNode& root) { bind_report(root, fields); });
}

Report report_from_json(std::string_view text) {
  Report report;
  JsonNode::read(format, text, [&](const JsonNode& root) { bind_report(root, report); });
  return report;
}

}  // namespace prim
