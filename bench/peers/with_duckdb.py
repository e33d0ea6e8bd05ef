"""FILES [--scan-all] [--small-groups]: DuckDB's COPY to one Parquet file in out/."""

import sys

import duckdb

files = sys.argv[1]
sample = ", sample_size = -1" if "--scan-all" in sys.argv else ""
groups = ", ROW_GROUP_SIZE_BYTES '64MB'" if "--small-groups" in sys.argv else ""
if files.endswith(".parquet"):
    rows = "read_parquet(?)"
elif files.endswith(".csv"):
    rows = f"read_csv(?{sample})"
else:
    # By default, many rare keys would become one map in place of columns.
    rows = f"read_json(?, field_appearance_threshold = 0, map_inference_threshold = -1{sample})"
duckdb.execute("SET preserve_insertion_order = false")  # Its guide advises this for big loads.
duckdb.execute(
    f"COPY (FROM {rows}) TO 'out/t.parquet' (COMPRESSION zstd, COMPRESSION_LEVEL 1{groups})",
    [files],
)
