// A result's error against its input.
#pragma once

#include <string>

#include "prim/checker/report.h"

namespace prim {

// Inline SVG for a web_page, with the findings' ranges marked. Empty if the result has no profile.
std::string error_plot(const Result& result);

}  // namespace prim
