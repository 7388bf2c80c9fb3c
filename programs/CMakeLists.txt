prim_layer(programs USES formats checker)
# These only arrange the work.
set_source_files_properties(check.cpp hoisting.cpp run.cpp PROPERTIES COMPILE_OPTIONS -Og)
