# Decides from PRIM_CUDA whether the CUDA kernels are built, and sets PRIM_HAS_CUDA in the cache.
#
# nvcc compiles once, to PTX for the oldest architecture, and assembles that for each. The PTX is kept for
# newer cards.
set(PRIM_CUDA_CODE "sm_80,sm_90,compute_80" CACHE STRING "What nvcc makes from the PTX for compute_80")

string(TOUPPER "${PRIM_CUDA}" wanted)
if(NOT wanted MATCHES "^(AUTO|ON|OFF|TRUE|FALSE|YES|NO|1|0)$")
  message(FATAL_ERROR "PRIM_CUDA is '${PRIM_CUDA}', but must be ON, OFF or AUTO")
endif()

set(found OFF)
if(wanted)
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    enable_language(CUDA)
    if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12.0)
      find_package(CUDAToolkit REQUIRED GLOBAL)
      set(found ON)
    endif()
  endif()
  if(NOT found AND NOT wanted STREQUAL AUTO)
    message(FATAL_ERROR "PRIM_CUDA is ON, but nvcc 12 or newer was not found; put it on PATH, or use OFF")
  endif()
endif()
set(PRIM_HAS_CUDA ${found} CACHE INTERNAL "")

# prim_cuda_sources(TARGET SOURCES...) compiles SOURCES into TARGET and links the runtime statically, which
# loads the driver only when it is first called.
function(prim_cuda_sources target)
  target_sources(${target} PRIVATE ${ARGN})
  target_compile_definitions(${target} PRIVATE PRIM_HAS_CUDA)
  target_link_libraries(${target} PRIVATE CUDA::cudart_static)
  set_target_properties(${target} PROPERTIES CUDA_ARCHITECTURES OFF CUDA_RUNTIME_LIBRARY None)
  # CMake before 3.25.2 has no C++20 for CUDA. As on the CPU, only an fma that is written out is fused.
  set(flags -std=c++20 -fmad=false "-gencode=arch=compute_80$<COMMA>code=[${PRIM_CUDA_CODE}]"
    -Xfatbin=-compress-all -Xcompiler=-O1 $<$<BOOL:${PRIM_WERROR}>:-Werror=all-warnings>)
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${flags}>")
endfunction()
