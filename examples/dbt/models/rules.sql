FROM mine_rules('{{ ref("sales") }}', basket := 'order_id', item := 'product', min_count := 3, min_confidence := 0.5)
