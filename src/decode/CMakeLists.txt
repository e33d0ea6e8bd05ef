skippr_module(decode skippr_schema simdjson::simdjson FastFloat::fast_float lib::simdutf lib::iconv)

# GCC would join the small stores of simdjson's iterators into wide loads, each of which stalls.
target_compile_options(skippr_decode PRIVATE -fno-tree-slp-vectorize)
