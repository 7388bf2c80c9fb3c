target_sources(prim_checker PRIVATE elementwise.cpp examples.cpp hard_rows.cpp rows.cpp sweeps.cpp values.cpp)
