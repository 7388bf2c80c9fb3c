prim_layer(composite_rules
  SOURCES activations.cpp decompose.cpp row_ops.cpp special_functions.cpp
  USES primitives)
