prim_layer(primitives USES ir)
