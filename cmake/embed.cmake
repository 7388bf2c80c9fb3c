# prim_embed(TARGET NAME FILE) defines `const std::string_view prim::embedded::NAME` as the file's text.
function(prim_embed target name file)
  cmake_path(ABSOLUTE_PATH file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/embedded_${name}.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include <string_view>
namespace prim::embedded {
extern const std::string_view @name@;
const std::string_view @name@ = R"prim_embedded(@text@)prim_embedded";
}
]])
  target_sources(${target} PRIVATE ${source})
endfunction()
