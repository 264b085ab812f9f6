CREATE TABLE baskets__mining_baskets(dbmine_position BIGINT, order_id BIGINT, country VARCHAR);
CREATE TABLE baskets__mining_bitmaps(segment INTEGER, item VARCHAR, count INTEGER, bitmap BLOB);
CREATE TABLE baskets__mining_index(format_version INTEGER, "source" VARCHAR, shape VARCHAR, "filter" VARCHAR, "tables" VARCHAR[][], baskets BIGINT, items BIGINT, entries BIGINT, skipped_rows BIGINT, bytes BIGINT, built_at TIMESTAMP, fingerprint STRUCT("rows" BIGINT, hash HUGEINT, "types" VARCHAR, hierarchy VARCHAR), segments STRUCT(segment INTEGER, baskets INTEGER, "rows" BIGINT, hash HUGEINT)[], quantile_bins VARCHAR, seals STRUCT(segments UBIGINT, items HUGEINT, bitmaps HUGEINT, baskets HUGEINT), hash_probe UBIGINT);
CREATE TABLE baskets__mining_items(id INTEGER, item VARCHAR, count BIGINT, bytes BIGINT, column_name VARCHAR, "value" VARCHAR, low DOUBLE, high DOUBLE, ancestors INTEGER[]);
CREATE TABLE "groups"(product VARCHAR, aisle VARCHAR);
CREATE TABLE sales(order_id BIGINT, product VARCHAR, country VARCHAR, heat BIGINT);
CREATE TABLE wide__mining_baskets(dbmine_position BIGINT, basket BIGINT, country VARCHAR);
CREATE TABLE wide__mining_bitmaps(segment INTEGER, item VARCHAR, count INTEGER, bitmap BLOB);
CREATE TABLE wide__mining_index(format_version INTEGER, "source" VARCHAR, shape VARCHAR, "filter" VARCHAR, "tables" VARCHAR[][], baskets BIGINT, items BIGINT, entries BIGINT, skipped_rows BIGINT, bytes BIGINT, built_at TIMESTAMP, fingerprint STRUCT("rows" BIGINT, hash HUGEINT, "types" VARCHAR, hierarchy VARCHAR), segments STRUCT(segment INTEGER, baskets INTEGER, "rows" BIGINT, hash HUGEINT)[], quantile_bins VARCHAR, seals STRUCT(segments UBIGINT, items HUGEINT, bitmaps HUGEINT, baskets HUGEINT), hash_probe UBIGINT);
CREATE TABLE wide__mining_items(id INTEGER, item VARCHAR, count BIGINT, bytes BIGINT, column_name VARCHAR, "value" VARCHAR, low DOUBLE, high DOUBLE, ancestors INTEGER[]);
CREATE VIEW baskets__mining_check AS SELECT struct_pack("rows" := count_star(), hash := COALESCE(sum(hash(hash(dbmine_key_0, dbmine_value, dbmine_kept_0))), 0), "types" := typeof("first"("row"(dbmine_key_0, dbmine_value, dbmine_kept_0))), hierarchy := (SELECT (COALESCE(sum(hash(hash(child, parent))), 0) || typeof("first"("row"(child, parent)))) FROM (SELECT product AS child, aisle AS parent FROM main."groups"))) AS fingerprint FROM (SELECT order_id AS dbmine_key_0, product AS dbmine_value, country AS dbmine_kept_0 FROM main.sales);
CREATE VIEW baskets__mining_hierarchy AS SELECT product AS child, aisle AS parent FROM main."groups";
CREATE VIEW baskets__mining_source AS SELECT order_id AS dbmine_key_0, product AS dbmine_value, country AS dbmine_kept_0 FROM main.sales;
CREATE VIEW wide__mining_check AS SELECT struct_pack("rows" := count_star(), hash := COALESCE(sum(hash(hash(dbmine_value, dbmine_kept_0))), 0), "types" := typeof("first"("row"(dbmine_value, dbmine_kept_0))), hierarchy := '') AS fingerprint FROM (SELECT struct_pack(product := product, heat := heat) AS dbmine_value, country AS dbmine_kept_0 FROM main.sales);
CREATE VIEW wide__mining_source AS SELECT struct_pack(product := product, heat := heat) AS dbmine_value, country AS dbmine_kept_0 FROM main.sales;

