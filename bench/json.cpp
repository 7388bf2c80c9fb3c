#include <cmath>

#include "prim/bench/bench.h"
#include "prim/checker/report/json_node.h"
#include "prim/checker/symptom.h"

namespace prim {

static constexpr JsonNode::Format format{"primcheck benchmark", 1};

static void bind_figure(const JsonNode& node, double& value) {
  node.bind(value);
  if (node.reading() && !(value > 0 && std::isfinite(value))) node.refuse("must be a positive number");
}

static void bind_json(const JsonNode& node, Timing& timing) {
  node["op"].bind(timing.op);
  node["attributes"].bind(timing.attributes);
  node["dtype"].bind(timing.dtype);
  node["shape"].bind(timing.shape);
  node["pass"].bind(timing.order, pass_name, parse_pass);
  node["subject"].bind(timing.subject);
  node["bytes"].bind(timing.bytes);
  bind_figure(node["seconds"], timing.seconds);
  node["spread"].bind(timing.spread);
  node["crowded"].bind(timing.crowded);
  double bandwidth = timing.bandwidth();
  if (!node.reading()) node["bandwidth"].bind(bandwidth);
  bind_figure(node["copy_bandwidth"], timing.copy_bandwidth);
  bind_figure(node["share_of_copy"], timing.share_of_copy);
}

static void bind_json(const JsonNode& node, BenchReport& report) {
  node["machine"].bind(report.machine);
  node["device"].bind(report.device);
  node["isa"].bind(report.isa);
  node["threads"].bind(report.threads);
  node["cold"].bind(report.cold);
  node["results"].bind(report.timings);
}

std::string to_json(const BenchReport& report) {
  BenchReport fields = report;
  return JsonNode::write(format, [&](const JsonNode& root) { root.bind(fields); });
}

BenchReport bench_from_json(std::string_view text) {
  BenchReport report;
  JsonNode::read(format, text, [&](const JsonNode& root) { root.bind(report); });
  return report;
}

}  // namespace prim
