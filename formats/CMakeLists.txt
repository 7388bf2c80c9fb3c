prim_layer(formats USES vjp)
