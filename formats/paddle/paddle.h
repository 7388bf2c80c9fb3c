// Reads what Paddle 3's `paddle.jit.save` writes: a program in .json, and its parameters in .pdiparams.
#pragma once

#include "prim/formats/files.h"
#include "prim/formats/json.h"

namespace prim::paddle {

// `document` is the parsed `file`.
Model read(const std::filesystem::path& file, json::View document, const LoadOptions& options);

// The records of a .pdiparams file, which have no names.
std::vector<Tensor> parse_parameters(const FileBytes& file);

}  // namespace prim::paddle
