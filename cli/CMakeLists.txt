find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(prim ${sources})
prim_compile_options(prim)
target_link_libraries(prim PRIVATE prim::bench prim::programs CLI11::CLI11)
target_compile_definitions(prim PRIVATE PRIM_VERSION="${PROJECT_VERSION}")
set_target_properties(prim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# Optimising these further would double their build time, and save nothing. At -O0 their copies of the standard
# library's templates would take the place of optimised ones in the link.
set_source_files_properties(main.cpp models.cpp PROPERTIES COMPILE_OPTIONS -Og)
install(TARGETS prim COMPONENT command RUNTIME_DEPENDENCY_SET needed)

if(PRIM_BUNDLE)
  # An RPATH, unlike a RUNPATH, also serves the bundled libraries' own needs. The C and C++ libraries are left to the
  # other machine, since a user's kernel is built against them there.
  set_target_properties(prim PROPERTIES INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
  target_link_options(prim PRIVATE LINKER:--disable-new-dtags)
  install(RUNTIME_DEPENDENCY_SET needed COMPONENT command
    PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so")
  add_custom_target(bundle DEPENDS prim
    COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --component command --strip)
endif()
