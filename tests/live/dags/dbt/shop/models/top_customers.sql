select * from {{ ref('revenue') }} where revenue > 100
