find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(hwy REQUIRED)
include(${PROJECT_SOURCE_DIR}/cmake/cuda.cmake)

prim_layer(kernels FOLDERS cpu ops USES ir)
target_link_libraries(prim_kernels PRIVATE OpenMP::OpenMP_CXX)
if(avx2 IN_LIST PRIM_ISAS)
  target_compile_definitions(prim_kernels PRIVATE PRIM_HAS_X86)
endif()

# A family is a header in ops/ that lists its ops: gated_units.h has `using GatedUnits = List<...>`.
file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/ops ops/*.h)
foreach(header IN LISTS headers)
  file(READ ops/${header} text)
  if(text MATCHES "\nusing ([A-Za-z]+) =[ \n]+List<")
    list(APPEND families ${CMAKE_MATCH_1})
    set(header_of_${CMAKE_MATCH_1} ${header})
    string(APPEND family_includes "#include \"prim/kernels/ops/${header}\"\n")
  endif()
endforeach()
list(JOIN families ", " family_names)
configure_file(families.h.in ${PROJECT_BINARY_DIR}/include/kernels/prim_families.h @ONLY)

# Writes a source for each family from `template`, and lists them in `result`.
function(prim_family_sources result template)
  get_filename_component(suffix ${template} NAME_WLE)
  get_filename_component(suffix ${suffix} LAST_EXT)
  foreach(Family IN LISTS ARGN)
    get_filename_component(family ${header_of_${Family}} NAME_WE)
    configure_file(${template} ${family}${suffix} @ONLY)
    list(APPEND sources ${CMAKE_CURRENT_BINARY_DIR}/${family}${suffix})
  endforeach()
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

set(lane_families ${families})
list(REMOVE_ITEM lane_families Arithmetic)
prim_family_sources(lane_sources cpu/isa/family.cpp.in ${lane_families})
prim_isa_sources(prim_kernels cpu/isa/arithmetic.cpp cpu/isa/moves.cpp cpu/isa/product.cpp ${lane_sources})
foreach(isa IN LISTS PRIM_ISAS)
  # Only the headers of Eigen and Highway are used.
  target_include_directories(prim_kernels_${isa} SYSTEM PRIVATE
    $<TARGET_PROPERTY:Eigen3::Eigen,INTERFACE_INCLUDE_DIRECTORIES>
    $<TARGET_PROPERTY:hwy::hwy,INTERFACE_INCLUDE_DIRECTORIES>)
  # The last two keep Highway from asking for the cryptographic instructions, on x86 and on Arm.
  target_compile_definitions(prim_kernels_${isa} PRIVATE
    HWY_COMPILE_ONLY_STATIC HWY_DISABLE_PCLMUL_AES TOOLCHAIN_MISS_SYS_AUXV_H)
  # Optimised in every configuration, so that no helper of the standard library is left out of line. Without
  # traps to preserve, which changes no value, loops with selects can be vectorised.
  target_compile_options(prim_kernels_${isa} PRIVATE -O2 -fno-trapping-math)
endforeach()
if(avx2 IN_LIST PRIM_ISAS)
  # Highway 1.0's least vector target; below it Highway works one element at a time.
  target_compile_options(prim_kernels_portable PRIVATE -mssse3)
  # GCC would copy a granule in 16-byte pieces, which stall the whole load that follows.
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 12)
    target_compile_options(prim_kernels_avx2 PRIVATE -mtune=skylake -mmove-max=256 -mstore-max=256)
  endif()
endif()
# GCC interleaves independent vectors only if it schedules early, and takes the branches on attributes out of
# the loop. It also takes the deliberately undefined vectors inside its own intrinsics for mistakes.
if(avx512 IN_LIST PRIM_ISAS AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  target_compile_options(prim_kernels_avx512 PRIVATE
    -fschedule-insns -fsched-pressure -funswitch-loops --param=max-unswitch-insns=2000 -Wno-maybe-uninitialized -Wno-uninitialized)
endif()

if(PRIM_HAS_CUDA)
  # nvcc takes seconds over the headers of every source, so the families are dealt out to a few.
  prim_family_sources(cuda_families cuda/family.cu.in ${families})
  set(turn 0)
  foreach(source IN LISTS cuda_families)
    string(APPEND cuda_includes_${turn} "#include \"${source}\"\n")
    math(EXPR turn "(${turn} + 1) % 4")
  endforeach()
  foreach(turn RANGE 3)
    file(GENERATE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/families_${turn}.cu CONTENT "${cuda_includes_${turn}}")
    list(APPEND cuda_sources ${CMAKE_CURRENT_BINARY_DIR}/families_${turn}.cu)
  endforeach()
  prim_cuda_sources(prim_kernels cuda/runtime.cpp cuda/structural.cu ${cuda_sources})
endif()

# For the test that no instruction set's code can be linked into another's.
set(objects "")
foreach(isa IN LISTS PRIM_ISAS)
  string(APPEND objects "{\"${isa}\", \"$<JOIN:$<TARGET_OBJECTS:prim_kernels_${isa}>,' '>\"},\n")
endforeach()
file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/include/kernels/prim_isa_objects.inc CONTENT "${objects}")
