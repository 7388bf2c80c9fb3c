#include "prim/bench/rounds.h"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cmath>
#include <exception>
#include <numeric>

#include "prim/ir/error.h"
#include "prim/kernels/device.h"

namespace prim {
namespace {

// Long enough to hide the clock's cost and a GPU's launch latency, and short enough to fall between
// interruptions.
constexpr double batch_seconds = 1e-3;
// A call that takes longer than this sits rounds out, and gains nothing from a warm-up.
constexpr double slow_seconds = 12e-3;
constexpr int fewest_rounds = 3;

struct Turn {
  size_t call;
  int round;
};

double estimate_seconds(Device device, const std::function<void()>& call) {
  // The first call compiles and allocates.
  double least = seconds_taken(device, call);
  for (int i = 0; i < (least < slow_seconds ? 4 : 1); ++i)
    least = std::min(least, seconds_taken(device, call));
  return least;
}

std::vector<Turn> plan_turns(const std::vector<double>& estimates, int rounds) {
  std::vector<Turn> turns;
  for (int round = 0; round < rounds; ++round) {
    for (size_t call = 0; call < estimates.size(); ++call) {
      const double every = std::min<double>(std::ceil(estimates[call] / slow_seconds),
                                            std::floor(1.0 * rounds / fewest_rounds));
      if (round % std::max(static_cast<int>(every), 1) == 0) turns.push_back({call, round});
    }
  }
  return turns;
}

double seconds_per_call(Device device, const std::function<void()>& call, double estimate) {
  // Brings back what the turn before pushed out of the cache.
  if (estimate < slow_seconds) call();
  const int batch = static_cast<int>(std::ceil(batch_seconds / std::max(estimate, 1e-8)));
  const auto launch = [&] {
    for (int i = 0; i < batch; ++i) call();
  };
  return seconds_taken(device, launch) / batch;
}

class Collector final : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context&) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) seconds.push_back(run.real_accumulated_time);
  }

  std::vector<double> seconds;
};

}  // namespace

std::vector<Samples> time_in_rounds(Device device, std::span<const std::function<void()>> calls, int rounds) {
  std::vector<double> estimates;
  for (const std::function<void()>& call : calls) estimates.push_back(estimate_seconds(device, call));
  const std::vector<Turn> turns = plan_turns(estimates, rounds);
  std::exception_ptr failure;
  size_t next = 0;
  const auto take_turn = [&](benchmark::State& state) {
    const size_t call = turns[next++].call;
    // An exception must not unwind through the library.
    while (state.KeepRunning() && !failure) {
      try {
        const double seconds = seconds_per_call(device, calls[call], estimates[call]);
        state.SetIterationTime(seconds);
        // On a busy machine a threaded call can take a thousand times as long, so batches follow the times
        // seen.
        estimates[call] = std::midpoint(estimates[call], seconds);
      } catch (...) {
        failure = std::current_exception();
      }
    }
    if (failure) state.SkipWithError("a call threw");
  };
  for (size_t i = 0; i < turns.size(); ++i)
    benchmark::RegisterBenchmark("prim_turn", take_turn)->Iterations(1)->Repetitions(1)->UseManualTime();
  Collector collector;
  benchmark::RunSpecifiedBenchmarks(&collector, "^prim_turn");
  benchmark::ClearRegisteredBenchmarks();
  if (failure) std::rethrow_exception(failure);
  if (collector.seconds.size() != turns.size() || next != turns.size())
    fail("Google Benchmark did not run as asked; unset any BENCHMARK_* environment variables");

  std::vector<Samples> samples(calls.size());
  for (size_t i = 0; i < turns.size(); ++i)
    samples[turns[i].call][turns[i].round] = std::max(collector.seconds[i], 1e-12);
  return samples;
}

size_t largest_cache_bytes() {
  int largest = 0;
  for (const auto& cache : benchmark::CPUInfo::Get().caches) largest = std::max(largest, cache.size);
  return largest;
}

}  // namespace prim
