name: bikehire
profile: bikehire

flags:
  send_anonymous_usage_stats: false

models:
  +materialized: table
