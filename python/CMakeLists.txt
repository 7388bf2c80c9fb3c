find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB native CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(prim_python NOMINSIZE NB_SUPPRESS_WARNINGS ${native})
prim_compile_options(prim_python)
# The linter reads the compile commands, and nanobind's own sources are not for it.
set_target_properties(nanobind-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_link_libraries(prim_python PRIVATE prim::bench prim::programs)
set_source_files_properties(native/models.cpp PROPERTIES COMPILE_OPTIONS -Og)
target_compile_definitions(prim_python PRIVATE PRIM_VERSION="${PROJECT_VERSION}")
# Frameworks bring their own copies of Eigen and fmt, which must neither replace ours nor be replaced by them.
target_link_options(prim_python PRIVATE LINKER:--exclude-libs,ALL)

# With links to the sources beside the extension, the build folder holds a package that can be imported.
set(package ${CMAKE_CURRENT_BINARY_DIR}/primcheck)
set_target_properties(prim_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/primcheck primcheck/*.py)
file(MAKE_DIRECTORY ${package})
foreach(source IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/primcheck/${source} ${package}/${source} SYMBOLIC)
endforeach()

if(SKBUILD)
  install(TARGETS prim_python LIBRARY DESTINATION primcheck COMPONENT python)
  install(PROGRAMS $<TARGET_FILE:prim> DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
endif()

function(prim_python_tests folder)
  add_test(NAME ${folder} COMMAND ${Python_EXECUTABLE} -m pytest -q tests/${folder}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${folder} PROPERTIES ENVIRONMENT PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR} TIMEOUT 3600)
endfunction()

if(PRIM_BUILD_TESTS)
  prim_python_tests(python)
  if(PRIM_TEST_PEERS)
    prim_python_tests(peers)
  endif()
endif()
