// primcheck's own program format, which docs/program-format.md describes.
#pragma once

#include <functional>

#include "prim/formats/json.h"
#include "prim/formats/model.h"

namespace prim::program {

inline constexpr std::string_view format_name = "primcheck program";
inline constexpr int version = 1;

// A Real's bases, as the keys of their exponents.
inline constexpr std::array<std::string_view, Real::base_count> base_names{"two", "pi", "ln2", "ln10"};

struct ParameterFile {
  std::string name;
  std::optional<uint32_t> crc32;
};

// In pieces, since one string would be copied each time it grew.
FileContent write(const Model& model, const std::vector<ParameterFile>& files, bool clip_extra);

// Refuses a document of another format, or of a later version.
std::vector<ParameterFile> parameter_files(json::View document);
Model read(json::View document, const Tensors& parameters);

}  // namespace prim::program
