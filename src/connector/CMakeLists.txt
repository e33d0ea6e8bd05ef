skippr_module(connector skippr_config skippr_decode skippr_wal lib::crypto nlohmann_json::nlohmann_json
  ${CMAKE_DL_LIBS})
