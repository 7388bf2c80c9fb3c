target_sources(prim_checker PRIVATE text.cpp)
