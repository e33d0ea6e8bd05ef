"""FILES [--scan-all] [--small-groups]: ClickHouse streams them to one Parquet file in out/."""

import sys
from pathlib import Path

import chdb

_ALL = 1 << 60

files = sys.argv[1]
reader = {".parquet": "Parquet", ".csv": "CSVWithNames"}.get(Path(files).suffix, "JSONEachRow")
sample = _ALL if "--scan-all" in sys.argv else 1000
group_bytes = (64 if "--small-groups" in sys.argv else 512) << 20
chdb.query(
    f"""
    INSERT INTO FUNCTION file('out/t.parquet', Parquet)
    SELECT * FROM file({{files:String}}, {reader})
    SETTINGS
        input_format_max_rows_to_read_for_schema_inference = {sample},
        input_format_max_bytes_to_read_for_schema_inference = {_ALL},
        output_format_parquet_compression_method = 'zstd',
        output_format_compression_level = 1,
        output_format_parquet_write_bloom_filter = 0,
        output_format_parquet_row_group_size_bytes = {group_bytes}
    """,
    params={"files": files},
)
