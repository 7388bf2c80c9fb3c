#include "prim/bench/table.h"

#include <algorithm>
#include <tuple>

#include "prim/checker/report/likeness.h"
#include "prim/ir/error.h"

namespace prim {
namespace {

constexpr double unsteady_spread = 0.2;

auto pass_of(const Timing& timing) {
  return std::tie(timing.op, timing.attributes, timing.dtype, timing.shape, timing.order);
}

std::string conditions_of(const BenchReport& report) {
  const std::string processor =
      report.device == Device::cpu
          ? fmt::format(", {}, {} thread{}", report.isa, report.threads, report.threads == 1 ? "" : "s")
          : "";
  return fmt::format("{}{}, {} cache", report.machine, processor, report.cold ? "cold" : "warm");
}

std::vector<std::string> figures_of(const Timing& timing, const BenchReport* baseline) {
  const Timing* old = counterpart(timing, baseline);
  return {
      (timing.crowded ? "!" : (timing.spread > unsteady_spread ? "~" : "")) + format_seconds(timing.seconds),
      fmt::format("{:.1f}", timing.bandwidth() / 1e9), fmt::format("{:.0f}%", 100 * timing.share_of_copy),
      old == nullptr ? "-" : fmt::format("{:+.0f}%", 100 * (timing.seconds / old->seconds - 1))};
}

std::vector<std::string> remarks_on(const BenchReport& report, const BenchReport* baseline) {
  std::vector<std::string> remarks{conditions_of(report)};
  if (baseline != nullptr) {
    const bool shared = std::ranges::any_of(
        report.timings, [&](const Timing& timing) { return counterpart(timing, baseline) != nullptr; });
    remarks.emplace_back(shared ? "change: in time since the baseline, so negative is faster"
                                : "the baseline has none of these timings");
    if (conditions_of(*baseline) != remarks[0])
      remarks.push_back("the baseline ran under other conditions: " + conditions_of(*baseline));
  }
  if (std::ranges::any_of(report.timings,
                          [](const Timing& timing) { return timing.spread > unsteady_spread; }))
    remarks.push_back(fmt::format("~ marks a time that varied by more than {:.0f}%", 100 * unsteady_spread));
  if (std::ranges::any_of(report.timings, &Timing::crowded))
    remarks.emplace_back(
        "! marks a time taken while other processes used the cores; run it again when they are idle");
  return remarks;
}

}  // namespace

const Timing* counterpart(const Timing& timing, const BenchReport* baseline) {
  if (baseline == nullptr) return nullptr;
  const Timing* found = nullptr;
  for (const Timing& old : baseline->timings) {
    if (pass_of(old) != pass_of(timing) || !same_subject(old.subject, timing.subject)) continue;
    if (found == nullptr || old.subject == timing.subject) found = &old;
  }
  return found;
}

std::string format_seconds(double seconds) {
  if (seconds >= 0.9995) return fmt::format("{:.2f} s", seconds);
  const auto [scale, unit] = seconds < 0.9995e-6   ? std::pair(1e9, "ns")
                             : seconds < 0.9995e-3 ? std::pair(1e6, "us")
                                                   : std::pair(1e3, "ms");
  const double value = seconds * scale;
  return fmt::format("{:.{}f} {}", value, value < 9.995 ? 2 : (value < 99.95 ? 1 : 0), unit);
}

TimingTable::TimingTable(const BenchReport& report, const BenchReport* baseline)
    : groups{{"", {"op", "dtype", "shape", "pass"}}}, remarks(remarks_on(report, baseline)) {
  std::vector<std::string> columns{"time", "GB/s", "of copy"};
  if (baseline != nullptr) columns.emplace_back("change");
  std::vector<const Timing*> passes;
  for (const Timing& timing : report.timings) {
    if (std::ranges::none_of(passes, [&](const Timing* known) { return pass_of(*known) == pass_of(timing); }))
      passes.push_back(&timing);
    if (std::ranges::count(subjects, timing.subject) != 0) continue;
    subjects.push_back(timing.subject);
    groups.push_back({timing.subject, columns});
  }
  groups.push_back({"copy", {"GB/s"}});
  groups.push_back({"fused", {"speed-up"}});
  const bool has_compiled = std::ranges::count(subjects, "compiled") != 0;
  if (has_compiled) groups.push_back({"compiled", {"over fused"}});
  std::vector<double> ratios;

  for (const Timing* pass : passes) {
    const auto timing_of = [&](std::string_view subject) {
      const auto found = std::ranges::find_if(report.timings, [&](const Timing& timing) {
        return timing.subject == subject && pass_of(timing) == pass_of(*pass);
      });
      return found == report.timings.end() ? nullptr : &*found;
    };
    std::vector<std::string> row{pass->op, std::string(name_of(pass->dtype)), to_string(pass->shape),
                                 std::string(pass_name(pass->order))};
    for (const std::string& subject : subjects) {
      const Timing* timing = timing_of(subject);
      std::vector<std::string> figures;
      if (timing != nullptr) figures = figures_of(*timing, baseline);
      figures.resize(columns.size(), "-");
      row.insert(row.end(), figures.begin(), figures.end());
    }
    row.push_back(fmt::format("{:.1f}", pass->copy_bandwidth / 1e9));
    const Timing* fused = timing_of("fused");
    const Timing* decomposed = timing_of("decomposed");
    row.push_back(fused != nullptr && decomposed != nullptr
                      ? fmt::format("{:.1f}x", decomposed->seconds / fused->seconds)
                      : "-");
    if (const Timing* compiled = timing_of("compiled"); compiled != nullptr && fused != nullptr) {
      row.push_back(fmt::format("{:.2f}", ratios.emplace_back(compiled->seconds / fused->seconds)));
    } else if (has_compiled) {
      row.emplace_back("-");
    }
    rows.push_back(std::move(row));
  }
  if (ratios.size() < 2) return;
  double logs = 0;
  for (const double ratio : ratios) logs += std::log(ratio);
  remarks.push_back(fmt::format("compiled time over fused time: {:.2f} in geometric mean",
                                std::exp(logs / static_cast<double>(ratios.size()))));
}

}  // namespace prim
