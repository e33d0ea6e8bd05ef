select
    ride_id,
    (started_at at time zone 'UTC')::date as day,
    rider,
    start_station ->> 'name' as station,
    fare::numeric(8, 2) as fare
from {{ source('bikehire', 'rides') }}
