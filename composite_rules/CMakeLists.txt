prim_layer(composite_rules FOLDERS fallbacks USES primitives)
