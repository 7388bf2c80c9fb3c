// Times subjects side by side, and against the speed at which this machine copies the same buffers.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "prim/checker/subject.h"
#include "prim/ir/catalogue.h"

namespace prim {

struct BenchOptions {
  std::vector<std::string> ops;         // none for every composite, with fewer rounds of each
  std::vector<DType> dtypes;            // none for f32
  std::vector<std::string> attributes;  // NAME=VALUE
  std::vector<Extents> shapes;          // of the first input; none for 256x1024 and 16384x1024
  bool cold = false;                    // no call finds its operands in cache

  // Called with the op in hand and the share of the work done. It may throw to stop the run.
  std::function<void(const std::string& op, double done)> progress;
};

// One subject on one pass of one op.
struct Timing {
  std::string op;
  std::string attributes;
  DType dtype = DType::f32;
  Extents shape;
  int order = 0;
  std::string subject;

  int64_t bytes = 0;          // of the inputs and the outputs, each once
  double seconds = 0;         // the median for one call
  double spread = 0;          // the interquartile range of the times, over their median
  double copy_bandwidth = 0;  // bytes read and written per second, by a copy between the same buffers
  double share_of_copy = 0;   // the median of bandwidth over that of the copy in the same round
  bool crowded = false;       // other processes kept taking the cores, so the figures are not to be trusted

  double bandwidth() const { return static_cast<double>(bytes) / seconds; }
};

struct BenchReport {
  std::string machine;
  Device device = Device::cpu;
  std::string isa;  // empty on a GPU
  int threads = 1;
  bool cold = false;
  std::vector<Timing> timings;
};

// The subjects are all on one device. Throws Error if the request cannot be carried out. It empties Google
// Benchmark's registry, so call it from one thread at a time, and after any benchmarks of your own.
BenchReport bench(const Catalogue& catalogue, std::span<const Subject> subjects, const BenchOptions& options);

std::string to_text(const BenchReport& report, const BenchReport* baseline = nullptr);
std::string to_html(const BenchReport& report, const BenchReport* baseline = nullptr);
std::string to_json(const BenchReport& report);
BenchReport bench_from_json(std::string_view text);

}  // namespace prim
