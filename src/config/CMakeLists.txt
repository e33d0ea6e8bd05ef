skippr_module(config skippr_io yaml-cpp::yaml-cpp lib::simdutf)
