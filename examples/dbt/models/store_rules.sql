FROM mine_rules('{{ ref("sales") }}', basket := 'order_id', item := 'product', per := 'store', min_count := 3)
