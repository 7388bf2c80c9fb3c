// Known findings, so that a team is told only of what is new.
#pragma once

#include <string>
#include <string_view>

#include "prim/checker/report.h"

namespace prim {

// Marks the findings that `text` knows of as accepted, and settles the verdicts. The text is the JSON report
// of an earlier run, or lines of `OP PASS DTYPE SYMPTOM [LOW:HIGH ...] [probe=NAME]`.
void accept_known(Report& report, std::string_view text);

// Such lines, for every finding of the report.
std::string to_accept_lines(const Report& report);

}  // namespace prim
