find_package(nlohmann_json 3.9 REQUIRED GLOBAL)

prim_layer(formats FOLDERS paddle program EXCEPT model_without_onnx.cpp USES vjp)
# The library is only headers, so an installed package has no need of it.
target_link_libraries(prim_formats PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
# The time of these goes to the ops' type inference, so their build time matters more than their speed. At -O0 their
# copies of the standard library's templates would take the place of optimised ones in the link.
file(GLOB unhurried paddle/*.cpp)
set_source_files_properties(${unhurried} model.cpp model_files.cpp model_passes.cpp safetensors.cpp
  PROPERTIES COMPILE_OPTIONS -Og)

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/onnx/CMakeLists.txt)
  add_subdirectory(onnx)
else()
  target_sources(prim_formats PRIVATE model_without_onnx.cpp)
endif()
