SELECT start_station.name AS station,
       count(*) AS rides,
       round(avg(duration_s) / 60, 1) AS mean_minutes,
       count(*) FILTER (electric) AS electric
FROM bikehire.rides
GROUP BY station
ORDER BY rides DESC, station
