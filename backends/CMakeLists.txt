find_package(PkgConfig REQUIRED)
pkg_check_modules(mpfr REQUIRED IMPORTED_TARGET GLOBAL mpfr)
pkg_check_modules(sleef REQUIRED IMPORTED_TARGET GLOBAL sleef)

prim_layer(backends FOLDERS compiler compiler/cpu compiler/cuda reference EXCEPT reference/double_loops.cpp USES vjp kernels)
prim_optimise_only(prim_backends "^([a-z_]+\\.cpp|reference/|compiler/(launcher|cpu/generator))")
target_link_libraries(prim_backends PRIVATE PkgConfig::mpfr PkgConfig::sleef)

prim_isa_sources(prim_backends reference/double_loops.cpp)
set_source_files_properties(reference/double_loops.cpp PROPERTIES
  COMPILE_OPTIONS "-fopenmp-simd;-fno-trapping-math;-funroll-loops;-Wno-ignored-attributes;-Wno-ignored-qualifiers")
add_subdirectory(compiler)
add_subdirectory(eager)
