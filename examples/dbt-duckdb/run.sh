#!/bin/sh
# Loads a local lake, and builds a model over it in dbt.duckdb.
set -e
cd "$(dirname "$0")"
skipprd sync --once
skipprd dbt profiles > profiles.yml
skipprd dbt sources > models/sources.yml
dbt build
