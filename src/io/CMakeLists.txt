skippr_module(io skippr_base lib::arrow lib::isal lib::lzma lib::zip lib::archive lib::expat
  lib::sqlite3 SEPARATE sqlite_memory.cc)

if(TARGET io_test)
  target_link_libraries(io_test PRIVATE lib::z)  # A second opinion on gzip.
endif()
