-- Three answers for a merchandiser, from a table named retail in the layout of the Online Retail data.

-- Drop returns, postage and blank lines. The data has no departments, so a name's last word stands in for one.
CREATE TABLE lines AS
SELECT InvoiceNo AS invoice, upper(StockCode) AS sku, trim(Description) AS name, UnitPrice AS price,
    CustomerID AS customer, Country AS country, InvoiceDate::DATE AS day
FROM retail
WHERE Quantity > 0 AND UnitPrice > 0 AND Description NOT LIKE '%POSTAGE%';

CREATE TABLE catalogue AS
SELECT sku AS item, mode(name) AS name, median(price) AS price, string_split(mode(name), ' ')[-1] AS department
FROM lines GROUP BY sku;

CREATE MINING INDEX invoices ON lines BASKET invoice ITEM sku CUSTOMER customer
KEEP (country, min(day) AS day, month(min(day)) AS month);

CREATE TABLE pairs AS MINE FINDINGS FROM invoices GIVEN month WITH (top_k = NULL, max_length = 2);

-- The pairs across departments with the most revenue beyond what basket size and season explain.
CREATE TABLE best AS
SELECT pairs.*, round((count - expected_count) * (a.price + b.price)) AS excess_revenue
FROM pairs JOIN catalogue AS a ON a.item = antecedent[1] JOIN catalogue AS b ON b.item = consequent[1]
WHERE direction = 'together' AND a.department != b.department;

SELECT sentence, excess_revenue FROM describe_rules('best', names := 'catalogue') ORDER BY excess_revenue DESC LIMIT 5;

-- Likely substitutes: bought apart, though not because of the shopper, the country or the date.
-- Online Retail has none that pass.
CREATE TABLE apart AS FROM pairs WHERE direction = 'apart';
CREATE TABLE substitutes AS
FROM apart
SEMI JOIN (SELECT rule FROM explain_rules('invoices', 'apart') GROUP BY rule HAVING max(explained) < 0.5) USING (rule);

SELECT sentence FROM describe_rules('substitutes', names := 'catalogue') ORDER BY evidence DESC LIMIT 5;

-- Partners for every product, learnt before October and tested after.
CREATE TABLE partners AS FROM bought_together('invoices', filter := 'day < ''2011-10-01''');

FROM backtest('invoices', 'partners', filter := 'day >= ''2011-10-01''');

SELECT rule, rank, round(score, 2) AS score, basis
FROM describe_rules('partners', names := 'catalogue') ORDER BY count DESC, rule LIMIT 5;
