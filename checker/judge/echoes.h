// One fault shows in several ways. This keeps the one that says most.
#pragma once

#include "prim/checker/judge/tally.h"

namespace prim {

// Whether a wrong formula would show as this too, at the fringes of where it is wrong.
bool echoes_wrong_values(Symptom symptom);

void drop_echoes(std::map<Symptom, Evidence>& evidence);

}  // namespace prim
