find_package(nlohmann_json 3.9 REQUIRED GLOBAL)

set(formats accept.cpp html.cpp json.cpp json_node.cpp junit.cpp markup.cpp merge.cpp plot.cpp)
# The library is only headers, so an installed package has no need of it.
target_link_libraries(prim_checker PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
# These run once a check, so their build time matters more than their speed.
set_source_files_properties(${formats} TARGET_DIRECTORY prim_checker PROPERTIES COMPILE_OPTIONS -Og)

prim_embed(prim_checker page_style page.css)
