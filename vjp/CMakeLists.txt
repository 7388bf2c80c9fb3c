prim_layer(vjp USES composite_rules)
