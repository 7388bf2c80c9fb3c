prim_layer(composite_rules FOLDERS fallbacks USES primitives)
prim_optimise_only(prim_composite_rules decompose.cpp)
