name: bikehire
profile: bikehire

flags:
  send_anonymous_usage_stats: false

# dbt adds each of these to the profile's schema: bronze_silver and bronze_gold.
models:
  bikehire:
    trips:
      +schema: silver
    daily_takings:
      +schema: gold
      +materialized: table
