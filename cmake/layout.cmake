# Makes the build tree usable in place; the wheel is packed from it too.
#
#   bin/skipprd
#   lib/libskippr.so, and links to DuckDB and its httpfs extension
#   python/skippr/      _native, and links to the package's sources

# DuckDB is opened by name on the first query. The name is our own so that it never means a
# libduckdb.so that the process has loaded for someone else.
set(duckdb_name libduckdb-skippr.so)
find_library(duckdb_path duckdb REQUIRED)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
file(CREATE_LINK ${duckdb_path} ${PROJECT_BINARY_DIR}/lib/${duckdb_name} SYMBOLIC)
target_compile_definitions(skippr_options INTERFACE SKIPPR_DUCKDB_LIBRARY="${duckdb_name}")

# The extension is loaded from beside DuckDB, which derives its entry point from the file's name.
set(httpfs_name httpfs.duckdb_extension)
cmake_path(GET duckdb_path PARENT_PATH duckdb_folder)
file(GLOB httpfs_path ${duckdb_folder}/../duckdb/extensions/*/*/${httpfs_name})
if(NOT EXISTS "${httpfs_path}")
  message(FATAL_ERROR "The toolchain must have exactly one ${httpfs_name}")
endif()
file(CREATE_LINK ${httpfs_path} ${PROJECT_BINARY_DIR}/lib/${httpfs_name} SYMBOLIC)

# An RPATH, unlike a RUNPATH, also serves what DuckDB needs in turn.
set(CMAKE_BUILD_RPATH ${PROJECT_BINARY_DIR}/lib)
add_link_options(LINKER:--disable-new-dtags LINKER:--as-needed)

# Links, not copies: an edit to a .py file takes effect with no build.
function(link_python_package package)
  file(GLOB old_entries ${package}/*)
  foreach(entry IN LISTS old_entries)
    if(IS_SYMLINK ${entry})
      file(REMOVE ${entry})
    endif()
  endforeach()
  file(MAKE_DIRECTORY ${package})
  file(GLOB entries CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/python/skippr/*)
  list(FILTER entries EXCLUDE REGEX "/__pycache__$")
  foreach(entry IN LISTS entries)
    cmake_path(GET entry FILENAME name)
    file(CREATE_LINK ${entry} ${package}/${name} SYMBOLIC)
  endforeach()
endfunction()

# Call this once the modules have defined their targets.
function(skippr_lay_out_products)
  if(TARGET skippr)
    set_target_properties(skippr PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  endif()
  if(TARGET skipprd)
    set_target_properties(skipprd PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  endif()
  if(TARGET _native)
    set(package ${PROJECT_BINARY_DIR}/python/skippr)
    set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
    link_python_package(${package})
    # Our warnings and lint rules are not for nanobind's headers.
    get_target_property(libraries _native LINK_LIBRARIES)
    list(FILTER libraries INCLUDE REGEX "^nanobind")
    set_target_properties(${libraries} PROPERTIES SYSTEM ON)
  endif()
endfunction()
