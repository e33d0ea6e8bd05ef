skippr_module(io skippr_base lib::arrow lib::parquet lib::sqlite3)
