// One report from several.
#pragma once

#include <span>

#include "prim/checker/report.h"

namespace prim {

// Joins the shards of a run, separate runs, or the shards of several runs. Refuses a run whose shards are not
// all there exactly once, or do not share a seed.
Report merge_reports(std::span<const Report> reports);

}  // namespace prim
