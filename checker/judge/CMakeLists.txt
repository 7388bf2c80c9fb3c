target_sources(prim_checker PRIVATE
  assessment.cpp bias.cpp causes.cpp diagnose.cpp echoes.cpp examine_case.cpp examine_sweep.cpp
  experiment.cpp recorder.cpp row_causes.cpp ruling.cpp tally.cpp ties.cpp value_causes.cpp)
