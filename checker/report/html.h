// A report as one web page that needs no other file.
#pragma once

#include <string>

#include "prim/checker/report.h"

namespace prim {

std::string to_html(const Report& report);

}  // namespace prim
