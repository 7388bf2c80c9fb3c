#include "prim/checker/judge/tally.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace prim {
namespace {

// From the binade of 1 outwards, in quarter binades: bins of this width, until this far.
constexpr std::array<std::pair<int, int>, 4> zones{{{1, 32}, {8, 128}, {64, 640}, {512, 4224}}};
constexpr int bins_each_way = 32 + 12 + 8 + 7;
constexpr int zero_bin = bin_count / 2 - 1;

constexpr int outward_bin(int quarters) {
  int bin = 0;
  int from = 0;
  for (const auto& [width, until] : zones) {
    bin += (std::clamp(quarters, from, until) - from) / width;
    from = until;
  }
  return bin;
}

// Bins from zero's, by a double's exponent and its next two bits. A table, since every swept input is looked
// up.
const auto magnitude_bins = [] {
  std::array<uint8_t, 2048 << 2> bins{};
  for (size_t i = 0; i < bins.size(); ++i) {
    const int quarters = static_cast<int>(i) - (1023 << 2);
    bins[i] = bins_each_way + 1 + (quarters < 0 ? -1 - outward_bin(-quarters - 1) : outward_bin(quarters));
  }
  return bins;
}();

}  // namespace

int bin_of(double x) {
  if (std::isnan(x)) return bin_count - 1;
  if (x == 0) return zero_bin;
  const int magnitude = magnitude_bins[std::bit_cast<uint64_t>(std::abs(x)) >> 50];
  return zero_bin + (x < 0 ? -magnitude : magnitude);
}

double bin_value(int bin) {
  static const std::array<double, bin_count> values = [] {
    std::array<double, bin_count> least{};
    for (uint64_t quarter = (2047 << 2) - 1; quarter > 0; --quarter) {
      const auto x = std::bit_cast<double>(quarter << 50);
      least[bin_of(x)] = x;
      least[bin_of(-x)] = -x;
    }
    return least;
  }();
  return values.at(bin);
}

double strangeness(double x) {
  if (!std::isfinite(x)) return 2000;
  if (x == 0) return 0.5;
  return std::abs(std::log2(std::abs(x))) + (4 * x == std::round(4 * x) ? 0 : 1) + (x < 0 ? 0.001 : 0);
}

void Evidence::cover(const Range& range) {
  Range& known = ranges.try_emplace({range.got, bin_of(range.low)}, range).first->second;
  known.low = std::min(known.low, range.low);
  known.high = std::max(known.high, range.high);
}

void Evidence::merge(Evidence&& other) {
  count += other.count;
  probes |= other.probes;
  in_plain_trial |= other.in_plain_trial;
  on_finite_inputs |= other.on_finite_inputs;
  only_zeros &= other.only_zeros;
  shortest = std::min(shortest, other.shortest);
  roundest = std::max(roundest, other.roundest);
  for (const auto& [key, range] : other.ranges) cover(range);
  if (other.witness.rank < witness.rank) witness = std::move(other.witness);
}

void Tally::note_error(double input, double ulps) {
  worst_ulps = std::max(worst_ulps, ulps);
  if (!std::isfinite(input)) return;
  if (profile.empty()) profile.assign(bin_count, -1);
  double& worst = profile[bin_of(input)];
  worst = std::max(worst, ulps);
}

void Tally::merge(Tally&& other) {
  checked += other.checked;
  unjudged += other.unjudged;
  worst_ulps = std::max(worst_ulps, other.worst_ulps);
  resolution = std::min(resolution, other.resolution);
  distance = std::max(distance, other.distance);
  profile.resize(std::max(profile.size(), other.profile.size()), -1);
  for (size_t bin = 0; bin < other.profile.size(); ++bin)
    profile[bin] = std::max(profile[bin], other.profile[bin]);
  notes.merge(other.notes);
  probes |= other.probes;
  for (auto& [symptom, seen] : other.evidence) evidence[symptom].merge(std::move(seen));
}

}  // namespace prim
