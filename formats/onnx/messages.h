// What the two files that see the protobuf library share.
#pragma once

#include <onnx/onnx_pb.h>

#include "prim/formats/onnx/file.h"

namespace prim::onnx {

namespace pb = ::onnx;

inline constexpr const char* program_key = "primcheck.program";
inline constexpr const char* digest_key = "primcheck.digest";

// Of the program's text and of all in the model that it stands for: everything but the initializers.
std::string digest_of(const pb::ModelProto& model, std::string_view program);

// False if the bytes are no such message, or are nested past the limit.
bool parse(std::string_view bytes, pb::ModelProto& model);

}  // namespace prim::onnx
