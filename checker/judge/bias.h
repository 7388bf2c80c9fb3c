// Truncation, or a constant that is slightly off, errs no more than honest 16-bit intermediates do. Only the
// errors' common direction tells them apart.
#pragma once

#include <optional>
#include <string>

#include "prim/checker/judge/assessment.h"

namespace prim {

// Describes the bias of one output, if it has one.
std::optional<std::string> bias_of(Assessment& assessment, size_t output, std::span<const double> got);

}  // namespace prim
