skippr_module(sinks skippr_connector skippr_iceberg ${CMAKE_DL_LIBS} SEPARATE lake/ownership.cc)
