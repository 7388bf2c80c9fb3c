find_package(Threads REQUIRED)
include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)

prim_layer(checker
  SOURCES assumptions.cpp builtin.cpp check.cpp problem.cpp report.cpp request.cpp symptom.cpp
          bounds/radius.cpp
          cases/elementwise.cpp cases/examples.cpp cases/hard_rows.cpp cases/rows.cpp cases/sweeps.cpp
          cases/values.cpp
          judge/assessment.cpp judge/bias.cpp judge/causes.cpp judge/diagnose.cpp judge/examine_case.cpp
          judge/examine_sweep.cpp judge/recorder.cpp judge/tally.cpp
          rules/finite_differences.cpp rules/known_values.cpp rules/stability.cpp rules/verify_rule.cpp
          run/harness.cpp run/mapping.cpp run/runner.cpp run/stretch.cpp run/workers.cpp
  USES backends)
target_link_libraries(prim_checker PRIVATE Threads::Threads)
target_compile_options(prim_checker PRIVATE -fopenmp-simd)

prim_isa_sources(prim_checker judge/screen.cpp)
set_source_files_properties(judge/screen.cpp PROPERTIES COMPILE_OPTIONS "-fopenmp-simd;-fno-trapping-math")

add_subdirectory(report)

prim_embed(prim_checker known_values rules/known_values.txt)
