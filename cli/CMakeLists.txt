find_package(CLI11 REQUIRED)

add_executable(prim bench.cpp check.cpp inspect.cpp main.cpp output.cpp selection.cpp)
prim_compile_options(prim)
target_link_libraries(prim PRIVATE prim::bench CLI11::CLI11)
target_compile_definitions(prim PRIVATE PRIM_VERSION="${PROJECT_VERSION}")
set_target_properties(prim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# Optimising the parser would double its build time, and save nothing.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
install(TARGETS prim)
