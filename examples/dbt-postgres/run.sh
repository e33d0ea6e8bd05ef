#!/bin/sh
# Loads bronze into Postgres, builds silver and gold with dbt, and checks gold with Soda.
set -e
cd "$(dirname "$0")"
skipprd sync --once
skipprd dbt profiles > profiles.yml
skipprd dbt sources > models/sources.yml
dbt build
soda scan --data-source gold --configuration soda/configuration.yml soda/checks.yml
