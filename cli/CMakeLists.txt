add_executable(prim main.cpp)
prim_compile_options(prim)
target_link_libraries(prim PRIVATE prim::checker)
set_target_properties(prim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
