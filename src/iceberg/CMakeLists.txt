skippr_module(iceberg skippr_io nlohmann_json::nlohmann_json lib::utf8proc lib::z)
