skippr_module(base lib::xxhash lib::utf8proc)
set_source_files_properties(version.cc PROPERTIES
  COMPILE_DEFINITIONS SKIPPR_VERSION="${PROJECT_VERSION}")
