skippr_module(base lib::xxhash lib::utf8proc SEPARATE checksum_avx2.cc)
set_source_files_properties(checksum_avx2.cc PROPERTIES
  COMPILE_OPTIONS -mavx2 SKIP_PRECOMPILE_HEADERS ON)
set_source_files_properties(version.cc PROPERTIES
  COMPILE_DEFINITIONS SKIPPR_VERSION="${PROJECT_VERSION}")
