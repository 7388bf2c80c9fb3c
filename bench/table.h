// Timings set side by side, as the text and the web page both show them.
#pragma once

#include "prim/bench/bench.h"

namespace prim {

struct TimingTable {
  TimingTable(const BenchReport& report, const BenchReport* baseline);

  struct Group {
    std::string title;  // a subject's name, or empty
    std::vector<std::string> columns;
  };
  std::vector<Group> groups;  // the first names the pass, and the rest hold figures
  std::vector<std::vector<std::string>> rows;
  std::vector<std::string> subjects;
  std::vector<std::string> remarks;  // on the machine, the columns and the baseline
};

// The same subject's timing of the same pass in another report. Null if there is none, or no report.
const Timing* counterpart(const Timing& timing, const BenchReport* baseline);

// "12.3 us"
std::string format_seconds(double seconds);

}  // namespace prim
