checks for daily_takings:
  - row_count > 0
  - duplicate_count(day) = 0
  - min(takings) > 0
