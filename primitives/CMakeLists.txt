prim_layer(primitives SOURCES primitive.cpp value.cpp USES ir)
