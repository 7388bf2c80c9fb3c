set(PRIM_ONNX AUTO CACHE STRING "Read and write ONNX models: ON, OFF or AUTO (where the ONNX library is found)")
string(TOUPPER "${PRIM_ONNX}" wanted)
if(wanted)
  # ONNX's own package file would link its whole library, and needs more packages than its messages do.
  find_path(PRIM_ONNX_HEADERS onnx/onnx-ml.pb.h)
  find_library(PRIM_ONNX_LIBRARY onnx_proto)
  find_library(PRIM_PROTOBUF_LIBRARY protobuf)
endif()

if(NOT (wanted AND PRIM_ONNX_HEADERS AND PRIM_ONNX_LIBRARY AND PRIM_PROTOBUF_LIBRARY))
  if(wanted AND NOT wanted STREQUAL AUTO)
    message(FATAL_ERROR "PRIM_ONNX is ON, but ONNX was not found; install libonnx-dev and libprotobuf-dev, or use OFF")
  endif()
  message(STATUS "Building without ONNX, which needs libonnx-dev and libprotobuf-dev")
  target_sources(prim_formats PRIVATE ../model_without_onnx.cpp)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
target_sources(prim_formats PRIVATE ${sources})
target_include_directories(prim_formats SYSTEM PRIVATE ${PRIM_ONNX_HEADERS})
target_link_libraries(prim_formats PRIVATE ${PRIM_ONNX_LIBRARY} ${PRIM_PROTOBUF_LIBRARY})
# The time goes to protobuf and to type inference, so these files' build time matters more than their speed.
set_source_files_properties(${sources} TARGET_DIRECTORY prim_formats PROPERTIES
  COMPILE_OPTIONS -O0 COMPILE_DEFINITIONS "ONNX_NAMESPACE=onnx;ONNX_ML=1")
