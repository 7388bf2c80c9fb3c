prim_layer(vjp USES composite_rules)
prim_optimise_only(prim_vjp reverse.cpp)
