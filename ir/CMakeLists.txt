prim_layer(ir)
target_link_libraries(prim_ir PUBLIC fmt::fmt)
