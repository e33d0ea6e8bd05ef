pipelines:
  bikehire:
    data_source: data_sources.files
    data_sink: data_sinks.lake

data_sources:
  files:
    File:
      path: ../bikehire/data

data_sinks:
  lake:
    SkipprLake:
      warehouse: ${BIKEHIRE_WAREHOUSE}  # An absolute URI, such as file:///tmp/bikehire-dbt
      catalog_table: catalog
