target_sources(prim_checker PRIVATE
  assessment.cpp bias.cpp causes.cpp diagnose.cpp examine_case.cpp examine_sweep.cpp recorder.cpp tally.cpp)
