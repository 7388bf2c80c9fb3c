// Files of the source tree that the checker carries inside it, so that it needs nothing beside its binary.
#pragma once

#include <string_view>

namespace prim::embedded {

extern const std::string_view known_values;
extern const std::string_view plugin_header;
extern const std::string_view dlpack_header;
extern const std::string_view example_backend;

}  // namespace prim::embedded
