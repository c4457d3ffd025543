select
    customer_id,
    sum(net_amount) as revenue
from {{ ref('orders') }}
group by customer_id
