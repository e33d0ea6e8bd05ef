"""FILES [--scan-all]: Polars streams them to one Parquet file in out/."""

import sys

import polars

files = sys.argv[1]
sample = None if "--scan-all" in sys.argv else 1000
if files.endswith(".parquet"):
    rows = polars.scan_parquet(files)
elif files.endswith(".csv"):
    rows = polars.scan_csv(files, infer_schema_length=sample, try_parse_dates=True)
else:
    rows = polars.scan_ndjson(files, infer_schema_length=sample)
rows.sink_parquet("out/t.parquet", compression="zstd", compression_level=1)
