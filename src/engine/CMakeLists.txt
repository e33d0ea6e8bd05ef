skippr_module(engine skippr_sources skippr_sinks skippr_sql nlohmann_json::nlohmann_json)

# The one library that skipprd and the Python module share.
set(modules base io config schema iceberg wal decode connector sources sinks sql engine)
list(TRANSFORM modules PREPEND skippr_)
list(TRANSFORM modules REPLACE "(.+)" "$<TARGET_OBJECTS:\\1>" OUTPUT_VARIABLE objects)
add_library(skippr SHARED ${objects})
target_link_libraries(skippr PUBLIC skippr_options lib::arrow PRIVATE skippr_engine)
# Calls within the library need no lookup, at start-up or later.
target_link_options(skippr PRIVATE LINKER:-Bsymbolic-functions)
