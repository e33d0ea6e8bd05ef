cmake_minimum_required(VERSION 4.0)

file(STRINGS pyproject.toml version_line REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(skippr VERSION ${version} LANGUAGES CXX)

option(SKIPPR_TESTS "Build the C++ tests" ON)
option(SKIPPR_UNITY "Compile the files of a folder together" ON)
set(SKIPPR_SANITIZER "" CACHE STRING "What the flags turn on: address, thread or nothing")

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/dependencies.cmake)
include(cmake/python.cmake)
include(cmake/modules.cmake)
include(cmake/layout.cmake)

# Bottom to top: a module may include only those before it.
set(engine_modules base io net parquet avro store config schema iceberg wal decode rows connector
  plugin sources sinks sql engine)
foreach(module IN LISTS engine_modules ITEMS cli python)
  add_subdirectory(src/${module})
endforeach()
add_subdirectory(bench)

if(SKIPPR_TESTS)
  add_subdirectory(tests/simulation)
endif()
if(SKIPPR_TESTS AND NOT SKIPPR_SANITIZER STREQUAL thread)  # Fuzz targets start no threads.
  add_subdirectory(tests/fuzz)
endif()

skippr_lay_out_products()
if(SKIPPR_SANITIZER)
  include(cmake/sanitizers.cmake)
endif()
