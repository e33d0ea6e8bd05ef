skippr_module(plugin skippr_connector lib::crypto ${CMAKE_DL_LIBS})
