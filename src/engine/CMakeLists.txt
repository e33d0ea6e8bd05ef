skippr_module(engine skippr_sources skippr_sinks skippr_sql skippr_plugin)

# The one library that skipprd and the Python module share.
list(TRANSFORM engine_modules PREPEND skippr_ OUTPUT_VARIABLE modules)
list(TRANSFORM modules REPLACE "(.+)" "$<TARGET_OBJECTS:\\1>" OUTPUT_VARIABLE objects)
add_library(skippr SHARED ${objects})
target_link_libraries(skippr PUBLIC skippr_options lib::arrow PRIVATE skippr_engine)
# Calls within the library need no lookup, at start-up or later.
target_link_options(skippr PRIVATE LINKER:-Bsymbolic-functions)
