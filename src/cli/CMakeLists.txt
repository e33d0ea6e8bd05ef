file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(skipprd ${sources})
skippr_unity(skipprd)
target_link_libraries(skipprd PRIVATE skippr lib::parquet CLI11::CLI11 nlohmann_json::nlohmann_json)
