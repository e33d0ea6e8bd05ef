skippr_module(decode skippr_schema simdjson::simdjson FastFloat::fast_float lib::simdutf lib::iconv)
