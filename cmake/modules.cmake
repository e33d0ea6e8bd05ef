# Compiler settings that every target of ours shares.
add_library(skippr_options INTERFACE)
target_include_directories(skippr_options INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(skippr_options INTERFACE
  -Wall -Wextra -Wshadow -Werror -Wno-missing-field-initializers -fno-semantic-interposition)
target_link_libraries(skippr_options INTERFACE fmt::fmt Threads::Threads)
if(SKIPPR_UNITY)
  # GCC takes an included .cc file for a header.
  target_compile_options(skippr_options INTERFACE -Wno-subobject-linkage)
endif()

# skippr_unity(<target> [SEPARATE files...])
#
# Compiles the target's files in groups from one folder each. Most of a file's time goes on the
# library templates that its neighbours use too, so a group takes a third of the time of its files.
# SEPARATE names files that configure a header with a macro, or that the simulation replaces.
function(skippr_unity target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" SEPARATE)
  set(group_size 12)
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ${SKIPPR_UNITY} UNITY_BUILD_MODE GROUP UNITY_BUILD_RELOCATABLE ON)
  if(arg_SEPARATE)
    set_source_files_properties(${arg_SEPARATE} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  endif()

  get_target_property(sources ${target} SOURCES)
  list(TRANSFORM sources REPLACE "/[^/]+$" "" OUTPUT_VARIABLE folders)
  list(REMOVE_DUPLICATES folders)
  foreach(folder IN LISTS folders)
    set(files)
    foreach(source IN LISTS sources)
      cmake_path(GET source PARENT_PATH parent)
      if(parent STREQUAL folder)
        list(APPEND files ${source})
      endif()
    endforeach()
    list(LENGTH files count)
    math(EXPR groups "(${count} + ${group_size} - 1) / ${group_size}")
    file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${folder})
    string(MAKE_C_IDENTIFIER ${name} name)
    set(index 0)
    foreach(file IN LISTS files)
      math(EXPR group "${index} * ${groups} / ${count}")
      set_source_files_properties(${file} PROPERTIES UNITY_GROUP ${name}_${group})
      math(EXPR index "${index} + 1")
    endforeach()
  endforeach()
endfunction()

# skippr_module(<name> [libraries...] [SEPARATE files...])
#
# Builds every .cc file below the current folder into the static library skippr_<name>, except the
# *_test.cc files, which become the test program <name>_test.
function(skippr_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" SEPARATE)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  set(tests ${sources})
  list(FILTER sources EXCLUDE REGEX "_test\\.cc$")
  list(FILTER tests INCLUDE REGEX "_test\\.cc$")

  add_library(skippr_${name} STATIC ${sources})
  target_link_libraries(skippr_${name} PUBLIC skippr_options ${arg_UNPARSED_ARGUMENTS})
  skippr_unity(skippr_${name} SEPARATE ${arg_SEPARATE})

  if(SKIPPR_TESTS AND tests)
    add_executable(${name}_test ${tests})
    skippr_unity(${name}_test)
    target_compile_options(${name}_test PRIVATE -O0)  # Halves their build time.
    target_link_libraries(${name}_test PRIVATE skippr_${name} GTest::gmock GTest::gtest_main)
    add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1)
  endif()
endfunction()
