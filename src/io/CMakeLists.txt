skippr_module(io skippr_base lib::arrow lib::parquet lib::sqlite3 lib::pq lib::zstd lib::isal
  nlohmann_json::nlohmann_json lib::curl lib::ssl lib::crypto lib::aws-crt-cpp lib::aws-cpp-sdk-core lib::aws-cpp-sdk-s3
  SEPARATE http/server.cc pages/compressor.cc sqlite_memory.cc)
