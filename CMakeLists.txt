cmake_minimum_required(VERSION 3.25)
project(prim VERSION 0.1.0 DESCRIPTION "Primitive decomposition and gradient verification" LANGUAGES CXX)

option(PRIM_RULES_ONLY "Build prim::rules alone, which needs nothing but fmt" OFF)
option(PRIM_BUILD_TESTS "Build the tests" OFF)
option(PRIM_WERROR "Treat compiler warnings as errors" OFF)
option(PRIM_BUNDLE "Link so that bin/ and lib/ run on a machine with none of the dependencies" OFF)
set(PRIM_CUDA AUTO CACHE STRING "Build the CUDA kernels: ON, OFF or AUTO (where a toolkit is found)")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/layer.cmake)
include(cmake/instruction_sets.cmake)

find_package(fmt REQUIRED)

foreach(layer ir primitives composite_rules vjp kernels backends checker bench cli)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${layer}/CMakeLists.txt AND NOT layer IN_LIST PRIM_SKIP)
    add_subdirectory(${layer})
  endif()
endforeach()

if(PRIM_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
