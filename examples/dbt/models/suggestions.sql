WITH carts AS (
    SELECT order_id AS basket, list(product) AS items FROM {{ ref("sales") }} GROUP BY order_id
)
FROM recommend('{{ ref("rules") }}', 'carts', k := 2)
