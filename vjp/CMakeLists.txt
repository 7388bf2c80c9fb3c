prim_layer(vjp
  SOURCES composite_vjps.cpp derivatives.cpp primitive_derivatives.cpp reverse.cpp
  USES composite_rules)
