// A report as a person reads it in a terminal or in a failed test.
#pragma once

#include <string>

#include "prim/checker/report.h"

namespace prim {

// The findings, then a table with a line for each op and dtype, then the totals.
std::string to_text(const Report& report, bool colour = false);

// "swish backward  f32 cpu  my_swish.c"
std::string title_of(const Result& result);

// What is wrong and where, the example, the likely cause, the assumption and the replay, a line each.
std::vector<std::string> describe(const Result& result, const Finding& finding);

// "x <= -84.3", "1e-08 <= x <= 0.002", "x = nan"
std::string describe(const Range& range, const std::string& input);

}  // namespace prim
