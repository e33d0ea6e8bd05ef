select day, count(*) as rides, sum(fare) as takings
from {{ ref('trips') }}
group by day
