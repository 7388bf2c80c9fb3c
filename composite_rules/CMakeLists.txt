prim_layer(composite_rules USES primitives)
