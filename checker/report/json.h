// A report as JSON, for programs and for later runs to read.
#pragma once

#include <string>
#include <string_view>

#include "prim/checker/report.h"

namespace prim {

std::string to_json(const Report& report);

// The exact inverse of to_json. Refuses other text, and says where it goes wrong.
Report report_from_json(std::string_view text);

}  // namespace prim
