prim_layer(primitives SOURCES primitive.cpp structure.cpp value.cpp USES ir)
