find_package(benchmark 1.7 REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

prim_layer(bench USES checker)
target_link_libraries(prim_bench PRIVATE benchmark::benchmark OpenMP::OpenMP_CXX)
# These only lay out the figures, so their build time matters more than their speed.
set_source_files_properties(html.cpp json.cpp table.cpp text.cpp PROPERTIES COMPILE_OPTIONS -Og)
