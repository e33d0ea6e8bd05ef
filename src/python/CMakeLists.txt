file(GLOB sources CONFIGURE_DEPENDS *.cc)
nanobind_add_module(_native NOMINSIZE ${sources})
skippr_unity(_native)
target_link_libraries(_native PRIVATE skippr)
