skippr:
  plugin_registry: ${PLUGIN_REGISTRY}

pipelines:
  bikehire:
    data_source: data_sources.rides
    data_sink: data_sinks.db

data_sources:
  rides:
    File:
      path: ../bikehire/data

data_sinks:
  db:
    Sqlite:
      version: 1.0.0
      path: bikehire.db
