target_sources(prim_checker PRIVATE cases.cpp draws.cpp excerpt.cpp graphs.cpp stability.cpp survey.cpp)
