// Tensors in files: one in NumPy's .npy, or many by name in safetensors.
#pragma once

#include "prim/formats/files.h"

namespace prim {

// In any byte order and either axis order. NumPy has no bf16: two untyped bytes, `V2`, stand for one, which
// is how it saves ml_dtypes' bfloat16.
Tensor load_npy(const std::filesystem::path& file);
FileContent npy_content(std::string name, const Tensor& tensor);

Tensors parse_safetensors(const FileBytes& file);
FileContent safetensors_content(std::string name, const Tensors& tensors);
// Whether this is a safetensors file that some other program wrote.
bool is_foreign_safetensors(const std::filesystem::path& file);

// The sizes of a tensor that a file declares. Refuses too many, a negative one, and too large a product.
Extents declared_sizes(const std::vector<int64_t>& sizes);

}  // namespace prim
