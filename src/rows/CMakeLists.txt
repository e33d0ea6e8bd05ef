skippr_module(rows skippr_decode skippr_wal)
