cmake_minimum_required(VERSION 3.25)
project(interpreter LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(prim REQUIRED)

add_library(interpreter MODULE backend.cpp)
target_link_libraries(interpreter PRIVATE prim::rules)
