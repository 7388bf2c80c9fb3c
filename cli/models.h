#pragma once

#include "commands.h"
#include "prim/checker/report.h"

namespace prim::cli {

// Of `prim check MODEL`.
Report model_report(const Arguments& arguments);

}  // namespace prim::cli
