prim_layer(ir SOURCES
  attribute.cpp dim.cpp dtype.cpp error.cpp extents.cpp real.cpp shape.cpp tensor.cpp text.cpp)
target_link_libraries(prim_ir PUBLIC fmt::fmt)
