# The extension is built for Python_EXECUTABLE, which need not be the toolchain's own Python.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

# nanobind is C++ source that serves any Python, though it is installed under one of them.
list(TRANSFORM CMAKE_PREFIX_PATH APPEND "/lib/python3.??/site-packages/nanobind/cmake"
  OUTPUT_VARIABLE nanobind_patterns)
file(GLOB nanobind_folders ${nanobind_patterns})
find_package(nanobind CONFIG REQUIRED HINTS ${nanobind_folders})
