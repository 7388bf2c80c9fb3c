// The keys of a model's metadata that load_onnx and save_onnx use.
#pragma once

namespace prim::onnx {

// Followed by a key of the file's own metadata.
inline constexpr const char* property_key = "onnx.property.";
// Followed by a symbol: the name that the file gave it, if that is no identifier.
inline constexpr const char* dimension_key = "onnx.dimension.";
// With any value: save_onnx writes the parameters as external data, however small they are.
inline constexpr const char* external_key = "onnx.external_data";

}  // namespace prim::onnx
