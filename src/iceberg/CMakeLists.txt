skippr_module(iceberg skippr_parquet skippr_store lib::utf8proc lib::z)
