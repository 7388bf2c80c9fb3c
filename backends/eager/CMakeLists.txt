file(GLOB sources CONFIGURE_DEPENDS *.cpp)
target_sources(prim_backends PRIVATE ${sources})
