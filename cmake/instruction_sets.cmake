set(PRIM_ISAS portable)
set(PRIM_ISA_FLAGS_portable "")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND PRIM_ISAS avx2 avx512)
  set(PRIM_ISA_FLAGS_avx2 -march=x86-64-v3)
  set(PRIM_ISA_FLAGS_avx512 -march=x86-64-v4 -mprefer-vector-width=512)
endif()

# prim_isa_sources(TARGET SOURCES...) compiles SOURCES into TARGET once per instruction set, with
# PRIM_ISA defined as its name.
#
# The linker keeps one copy of each inline function, whichever instruction set it was compiled for. These
# sources therefore define nothing outside a namespace named by PRIM_ISA, and call no inline function of
# another header that the compiler might leave out of line.
function(prim_isa_sources target)
  foreach(isa IN LISTS PRIM_ISAS)
    set(objects ${target}_${isa})
    add_library(${objects} OBJECT ${ARGN})
    prim_compile_options(${objects})
    target_include_directories(${objects} PRIVATE $<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>)
    target_compile_definitions(${objects} PRIVATE PRIM_ISA=${isa})
    target_compile_options(${objects} PRIVATE ${PRIM_ISA_FLAGS_${isa}})
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:${objects}>)
  endforeach()
endfunction()
