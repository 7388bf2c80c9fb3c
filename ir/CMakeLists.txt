prim_layer(ir SOURCES
  attribute.cpp builder.cpp catalogue.cpp dim.cpp dtype.cpp error.cpp extents.cpp graph.cpp op.cpp print.cpp
  real.cpp shape.cpp simplify.cpp tensor.cpp text.cpp verify.cpp)
target_link_libraries(prim_ir PUBLIC fmt::fmt)
