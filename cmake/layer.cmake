# The language, warnings and floating-point rules of everything the project compiles.
function(prim_compile_options target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ON)
  # Contraction is off so that a*b+c rounds the same way under every compiler; fma is written out.
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-missing-field-initializers>"
    "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-restrict>" # GCC 12 misreads std::string's operator+
    "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-fno-math-errno;-fno-semantic-interposition>"
    "$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<CONFIG:Release>>:-O2>"
    "$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<BOOL:${PRIM_WERROR}>>:-Werror>")
endfunction()

# Most of a small source's build time goes on the standard headers. A compiler cache does better without this.
function(prim_precompile target)
  if(CMAKE_CXX_COMPILER_LAUNCHER)
    return()
  endif()
  set(headers algorithm array cmath deque fmt/format.h functional map memory mutex numeric optional span string
    unordered_map variant vector ${ARGN})
  list(TRANSFORM headers REPLACE "(.+)" "$<$<COMPILE_LANGUAGE:CXX>:<\\1$<ANGLE-R>>")
  target_precompile_headers(${target} PRIVATE ${headers})
endfunction()

# Builds the layer's sources that do not match the pattern with less optimisation: little time is spent in them.
function(prim_optimise_only target pattern)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources EXCLUDE REGEX "${pattern}")
  set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS "$<$<CONFIG:Release>:-O1>")
endfunction()

# prim_layer(NAME [FOLDERS ...] [EXCEPT ...] USES ...) makes the library prim::NAME from the sources in the current
# folder and in FOLDERS.
#
# Its headers are reachable as <prim/NAME/...> through a folder of its own, so a layer that includes
# from one it does not list under USES fails to compile.
function(prim_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FOLDERS;EXCEPT;USES")
  list(TRANSFORM arg_FOLDERS APPEND /*.cpp)
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp ${arg_FOLDERS})
  list(REMOVE_ITEM sources "" ${arg_EXCEPT})
  add_library(prim_${name} STATIC ${sources})
  add_library(prim::${name} ALIAS prim_${name})
  set_target_properties(prim_${name} PROPERTIES EXPORT_NAME ${name})
  prim_compile_options(prim_${name})
  list(LENGTH sources count)
  if(count GREATER 5)
    prim_precompile(prim_${name})
  endif()

  set(root ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${root}/prim)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/prim/${name} SYMBOLIC)
  target_include_directories(prim_${name} PUBLIC
    $<BUILD_INTERFACE:${root}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  list(TRANSFORM arg_USES PREPEND prim::)
  target_link_libraries(prim_${name} PUBLIC ${arg_USES})

  if(name MATCHES "^(ir|primitives|composite_rules|vjp)$")
    install(TARGETS prim_${name} EXPORT prim_rules)
  else()
    install(TARGETS prim_${name} EXPORT prim_checker)
  endif()
  install(DIRECTORY ./ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/prim/${name} FILES_MATCHING PATTERN "*.h")
endfunction()
