skippr_module(schema skippr_io nlohmann_json::nlohmann_json lib::utf8proc)
