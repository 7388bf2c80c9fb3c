// Reads the ops and attributes of a request, and writes a request back as a command.
#pragma once

#include "prim/checker/options.h"
#include "prim/checker/subject.h"
#include "prim/ir/catalogue.h"

namespace prim {

// The named ops, each once, or all listed ones if none is named.
std::vector<const Op*> chosen_ops(const Catalogue& catalogue, const std::vector<std::string>& names);

// For each op, the attributes among NAME=VALUE that it has. Refuses one that none of the ops has.
std::vector<Attributes> given_attributes(const std::vector<const Op*>& ops,
                                         const std::vector<std::string>& assignments);

// `given`, then `given` with the other attributes at each of their trial values.
std::vector<Attributes> attribute_trials(const Op& op, const Attributes& given);

// Whether a formula that uses the op may lose a tail to an absolute error, as an activation may.
bool calls_for_floor(const Op& used);

// The command that runs the check again, for one op and, if one is given, one dtype.
std::string replay_command(const Op& op, const Attributes& given, const Subject& subject,
                           std::optional<DType> dtype, const CheckOptions& options);

// The word as a POSIX shell would need it typed.
std::string shell_word(std::string_view word);

}  // namespace prim
