skippr_module(parquet skippr_io lib::parquet lib::zstd lib::isal SEPARATE pages/compressor.cc)
