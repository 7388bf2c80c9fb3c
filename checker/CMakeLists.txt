find_package(Threads REQUIRED)
find_file(PRIM_DLPACK_HEADER dlpack/dlpack.h REQUIRED)
include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)

prim_layer(checker FOLDERS bounds cases judge report rules run trace user EXCEPT judge/screen.cpp USES backends)
add_subdirectory(report)
target_link_libraries(prim_checker PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(prim_checker PRIVATE -fopenmp-simd)
cmake_path(SET dlpack_root NORMALIZE ${PRIM_DLPACK_HEADER}/../..)
target_include_directories(prim_checker SYSTEM PRIVATE ${dlpack_root})

prim_isa_sources(prim_checker judge/screen.cpp)
set_source_files_properties(judge/screen.cpp PROPERTIES COMPILE_OPTIONS "-fopenmp-simd;-fno-trapping-math")

prim_embed(prim_checker known_values rules/known_values.txt)
prim_embed(prim_checker plugin_header plugin.h)
prim_embed(prim_checker dlpack_header ${PRIM_DLPACK_HEADER})
install(FILES plugin.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/prim)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/plugin.h ${PROJECT_BINARY_DIR}/include/checker/prim/plugin.h SYMBOLIC)
