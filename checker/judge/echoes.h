// One fault shows in several ways. This keeps the one that says most.
#pragma once

#include "prim/checker/judge/tally.h"

namespace prim {

void drop_echoes(std::map<Symptom, Evidence>& evidence);

}  // namespace prim
