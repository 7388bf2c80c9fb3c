#include "prim/checker/report/merge.h"

#include <algorithm>
#include <tuple>

#include "prim/checker/judge/echoes.h"
#include "prim/checker/report/likeness.h"
#include "prim/ir/error.h"
#include "prim/ir/text.h"

namespace prim {
namespace {

auto identity_of(const Result& result) {
  return std::tie(result.op, result.attributes, result.dtype, result.device, result.subject, result.order);
}

// Every shard lists every result of its run, even those that it added nothing to.
bool same_run(const Report& a, const Report& b) {
  return a.shards == b.shards && std::ranges::equal(a.results, b.results, {}, identity_of, identity_of);
}

void require_whole_run(const Report& member, std::span<const Report> reports) {
  std::map<int, int> copies;
  size_t members = 0;
  for (const Report& other : reports) {
    if (!same_run(member, other)) continue;
    if (other.seed != member.seed) {
      fail("shard {}/{} has seed {}, but shard {}/{} has seed {}; give every shard the same --seed",
           member.shard, member.shards, member.seed, other.shard, other.shards, other.seed);
    }
    ++copies[other.shard];
    ++members;
  }
  const std::string run = members == reports.size() || member.results.empty()
                              ? ""
                              : fmt::format(
                                    " from the run that starts with {} in {}; its shards need the same "
                                    "arguments",
                                    quoted(member.results[0].op), name_of(member.results[0].dtype));
  if (copies[member.shard] > 1) fail("shard {}/{} is given more than once", member.shard, member.shards);
  for (int shard = 1; shard <= member.shards; ++shard) {
    if (copies[shard] == 0) fail("shard {}/{} is missing{}", shard, member.shards, run);
  }
}

void add_new(std::vector<std::string>& known, const std::vector<std::string>& more) {
  for (const std::string& text : more) {
    if (std::ranges::count(known, text) == 0) known.push_back(text);
  }
}

std::vector<Range> united(std::vector<Range> ranges, const std::vector<Range>& more, DType dtype) {
  ranges.insert(ranges.end(), more.begin(), more.end());
  std::ranges::sort(ranges, {}, [](const Range& range) {
    return std::tuple(std::isnan(range.low), std::isnan(range.low) ? 0 : range.low, range.got);
  });
  std::vector<Range> result;
  for (const Range& range : ranges) {
    const auto near = std::ranges::find_if(result, [&](const Range& known) {
      if (known.got != range.got || std::isnan(known.low) != std::isnan(range.low)) return false;
      return std::isnan(range.low) || step_of(range.low, dtype) - step_of(known.high, dtype) <= nearby_bins;
    });
    if (near == result.end()) {
      result.push_back(range);
    } else {
      near->high = std::max(near->high, range.high);
    }
  }
  return result;
}

// The lower, the better an example. Where the place does not matter, the values decide.
auto oddity_of(const Finding& finding) {
  double values = 0;
  if (finding.sample && finding.sample->index.empty()) {
    for (const auto& [name, value] : finding.sample->inputs) values += strangeness(value);
  } else {
    values = HUGE_VAL;
  }
  return std::tuple(!finding.sample, values, find_probe(finding.probe).value_or(Probe::past_32_bits));
}

// An empty shape is the least telling, though it is the smallest.
double size_of_shape(const std::optional<Extents>& shape) {
  if (!shape) return HUGE_VAL;
  const int64_t count = element_count(*shape);
  return count == 0 ? 0x1p64 : static_cast<double>(count);
}

void merge_finding(Finding& known, Finding other, DType dtype) {
  if (oddity_of(other) < oddity_of(known)) std::swap(known, other);
  known.count += other.count;
  known.accepted = known.accepted && other.accepted;
  known.ranges = united(std::move(known.ranges), other.ranges, dtype);
  if (size_of_shape(other.smallest_shape) < size_of_shape(known.smallest_shape))
    known.smallest_shape = other.smallest_shape;
  if (known.cause.empty()) known.cause = other.cause;
  // What excuses the inputs of one part need not excuse those of another.
  if (known.assumption != other.assumption) known.assumption.clear();
}

// A part that saw only the fringe of a wrong range took it for a fault of its own.
void absorb_echoes(Result& result) {
  const auto wrong = std::ranges::find(result.findings, Symptom::wrong_value, &Finding::symptom);
  if (wrong == result.findings.end() || !has_telling_ranges(*wrong)) return;
  for (const Finding& finding : result.findings) {
    if (finding.symptom == Symptom::huge_inputs || finding.symptom == Symptom::kink)
      wrong->ranges = united(std::move(wrong->ranges), finding.ranges, result.dtype);
  }
  std::erase_if(result.findings, [](const Finding& finding) { return echoes_wrong_values(finding.symptom); });
}

void merge_result(Result& known, const Result& other) {
  known.inputs_checked += other.inputs_checked;
  known.inputs_unjudged += other.inputs_unjudged;
  known.worst_ulps = std::max(known.worst_ulps, other.worst_ulps);
  known.resolution = std::min(known.resolution, other.resolution);
  known.distance_to_decomposed = std::max(known.distance_to_decomposed, other.distance_to_decomposed);
  for (const auto& [input, ulps] : other.profile) known.profile[input] = std::max(known.profile[input], ulps);
  add_new(known.notes, other.notes);
  for (const Finding& finding : other.findings) {
    const auto same = std::ranges::find(known.findings, finding.symptom, &Finding::symptom);
    if (same == known.findings.end()) {
      known.findings.insert(std::ranges::upper_bound(known.findings, finding.symptom, {}, &Finding::symptom),
                            finding);
    } else {
      merge_finding(*same, finding, known.dtype);
    }
  }
  absorb_echoes(known);
}

// Each part verified the whole rule, so the one that found most stands for all.
void merge_rule(Result& known, const Result& other) {
  if (other.findings.size() > known.findings.size()) known = other;
}

void merge_lists(std::vector<Result>& known, const std::vector<Result>& more,
                 void (*merge)(Result&, const Result&)) {
  for (const Result& result : more) {
    const auto same = std::ranges::find(known, identity_of(result), identity_of);
    if (same == known.end()) {
      known.push_back(result);
    } else {
      merge(*same, result);
    }
  }
}

}  // namespace

Report merge_reports(std::span<const Report> reports) {
  if (reports.empty()) fail("there is no report to merge");
  Report merged{.seed = reports[0].seed};
  std::vector<std::string> machines;
  for (const Report& report : reports) {
    if (report.shards > 1) require_whole_run(report, reports);
    merged.strict = merged.strict || report.strict;
    merged.seconds += report.seconds;
    add_new(machines, {report.machine});
    add_new(merged.compile_lines, report.compile_lines);
    merge_lists(merged.rules, report.rules, merge_rule);
    merge_lists(merged.results, report.results, merge_result);
  }
  merged.machine = join(machines, "; ");
  merged.settle();
  return merged;
}

}  // namespace prim
