// A report as JUnit XML, which CI services show as a list of tests.
#pragma once

#include <string>

#include "prim/checker/report.h"

namespace prim {

std::string to_junit(const Report& report);

}  // namespace prim
