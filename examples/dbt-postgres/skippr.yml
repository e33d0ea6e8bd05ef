# The POSTGRES_* variables say where the server is and how to log in.
pipelines:
  bikehire:
    data_source: data_sources.files
    data_sink: data_sinks.warehouse

data_sources:
  files:
    File:
      path: ../bikehire/data

data_sinks:
  warehouse:
    Postgres:
      schema: bronze
