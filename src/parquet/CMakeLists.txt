skippr_module(parquet skippr_io lib::parquet lib::zstd lib::isal SEPARATE pages/compressor.cc)

# Loops over levels and indices are only vectorised at this level.
target_compile_options(skippr_parquet PRIVATE -O3)
