select 1 as id, 7 as customer_id, 20 as amount
union all
select 2, null, 35
