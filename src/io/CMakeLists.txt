skippr_module(io skippr_base lib::arrow lib::sqlite3 SEPARATE sqlite_memory.cc)
