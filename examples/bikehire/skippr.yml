# Made-up bike hires. The folder data/rides becomes the table bikehire.rides.
pipelines:
  bikehire:
    data_source: data_sources.files
    data_sink: data_sinks.lake

data_sources:
  files:
    File:
      path: data

data_sinks:
  lake:
    SkipprLake:
      warehouse: ${BIKEHIRE_WAREHOUSE}  # An absolute URI, such as file:///tmp/bikehire-lake
      catalog_table: catalog
