cmake_minimum_required(VERSION 3.25)
project(prim VERSION 0.1.0 DESCRIPTION "Primitive decomposition and gradient verification" LANGUAGES CXX)

# A project that pulls this one in is a backend, and wants the rules alone.
set(embedded ON)
if(PROJECT_IS_TOP_LEVEL)
  set(embedded OFF)
endif()
option(PRIM_RULES_ONLY "Build prim::rules alone, which needs nothing but fmt" ${embedded})
option(PRIM_BUILD_TESTS "Build the tests" OFF)
option(PRIM_BUILD_PYTHON "Build the Python extension, for the interpreter Python_EXECUTABLE" OFF)
option(PRIM_TEST_PEERS "Add the tests that need PyTorch, JAX and Paddle" OFF)
option(PRIM_WERROR "Treat compiler warnings as errors" OFF)
option(PRIM_BUNDLE "Install the command with the libraries it needs, to run on a machine that has none" OFF)
set(PRIM_CUDA AUTO CACHE STRING "Build the CUDA kernels: ON, OFF or AUTO (where a toolkit is found)")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/layer.cmake)
include(cmake/instruction_sets.cmake)

find_package(fmt REQUIRED GLOBAL)

add_subdirectory(ir)
add_subdirectory(primitives)
add_subdirectory(composite_rules)
add_subdirectory(vjp)
add_library(prim_rules INTERFACE)
add_library(prim::rules ALIAS prim_rules)
target_link_libraries(prim_rules INTERFACE prim::vjp)
set_target_properties(prim_rules PROPERTIES EXPORT_NAME rules)
install(TARGETS prim_rules EXPORT prim_rules)

if(NOT PRIM_RULES_ONLY)
  add_subdirectory(kernels)
  add_subdirectory(backends)
  add_subdirectory(checker)
  add_subdirectory(bench)
  add_subdirectory(cli)
endif()

if(PRIM_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(PRIM_BUILD_PYTHON)
  add_subdirectory(python)
endif()

include(cmake/package.cmake)
