version: 2
models:
  - name: trips
    columns:
      - name: ride_id
        data_tests: [unique, not_null]
