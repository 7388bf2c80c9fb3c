cmake_minimum_required(VERSION 3.25)
project(prim_examples LANGUAGES CXX)

find_package(prim REQUIRED COMPONENTS checker)

add_executable(lower lower.cpp)
target_link_libraries(lower PRIVATE prim::rules)

add_executable(check_lambda check_lambda.cpp)
target_link_libraries(check_lambda PRIVATE prim::checker)
