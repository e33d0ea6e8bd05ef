skippr_module(wal skippr_schema)
