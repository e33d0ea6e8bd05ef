select start_station.name as station, count(*) as rides, round(sum(fare), 2) as takings
from {{ source('bikehire', 'rides') }}
group by station
