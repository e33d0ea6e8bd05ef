# Compiler settings that every target of ours shares.
add_library(skippr_options INTERFACE)
target_include_directories(skippr_options INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(skippr_options INTERFACE
  -Wall -Wextra -Wshadow -Werror -Wno-missing-field-initializers -fno-semantic-interposition)
target_link_libraries(skippr_options INTERFACE fmt::fmt Threads::Threads)

# skippr_module(<name> [libraries...])
#
# Builds every .cc file below the current folder into the static library skippr_<name>, except the
# *_test.cc files, which become the test program <name>_test.
function(skippr_module name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  set(tests ${sources})
  list(FILTER sources EXCLUDE REGEX "_test\\.cc$")
  list(FILTER tests INCLUDE REGEX "_test\\.cc$")

  add_library(skippr_${name} STATIC ${sources})
  target_link_libraries(skippr_${name} PUBLIC skippr_options ${ARGN})

  if(SKIPPR_TESTS AND tests)
    add_executable(${name}_test ${tests})
    target_compile_options(${name}_test PRIVATE -O0)  # Halves their build time.
    target_link_libraries(${name}_test PRIVATE skippr_${name} GTest::gmock GTest::gtest_main)
    add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1)
  endif()
endfunction()
