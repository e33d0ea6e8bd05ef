skippr_module(sql skippr_connector ${CMAKE_DL_LIBS})
