file(GLOB sources CONFIGURE_DEPENDS *.cpp)
target_sources(prim_backends PRIVATE ${sources})

# Nothing in the library includes <prim/eager.h>, so only its users wait for it.
add_executable(prim_eager_generator generator/header.cpp)
prim_compile_options(prim_eager_generator)
target_compile_options(prim_eager_generator PRIVATE -O0)
target_link_libraries(prim_eager_generator PRIVATE prim::backends)

set(header ${PROJECT_BINARY_DIR}/include/backends/prim/eager.h)
add_custom_command(OUTPUT ${header} COMMAND prim_eager_generator ${header} DEPENDS prim_eager_generator)
add_custom_target(prim_eager_header ALL DEPENDS ${header})
install(FILES ${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/prim)

add_library(prim_eager INTERFACE)
add_library(prim::eager ALIAS prim_eager)
target_link_libraries(prim_eager INTERFACE prim::backends)
add_dependencies(prim_eager prim_eager_header)
set_target_properties(prim_eager PROPERTIES EXPORT_NAME eager)
install(TARGETS prim_eager EXPORT prim_checker)
