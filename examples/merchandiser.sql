-- A merchandiser's week, on a table named retail in the layout of the Online Retail data.

-- Monday: drop returns, postage and blank lines, and index what is left.
CREATE TABLE sales AS
SELECT InvoiceNo AS invoice, trim(Description) AS product, Quantity * UnitPrice AS amount,
    Country AS country, InvoiceDate::DATE AS day
FROM retail
WHERE Quantity > 0 AND UnitPrice > 0 AND Description NOT LIKE '%POSTAGE%';

CREATE MINING INDEX invoices ON sales BASKET invoice ITEM product
KEEP (country, min(day) AS day, sum(amount) AS invoice_amount);

-- Tuesday: mine the first half-year, and prune the rules that chance or a simpler rule explains.
CREATE TABLE rules AS
MINE RULES FROM invoices WHERE day < '2011-06-01'
WITH (min_support = 0.01, min_confidence = 0.4, non_redundant = true, significance = 0.05);

SELECT antecedent, consequent, count, round(confidence, 2) AS confidence, round(lift, 1) AS lift
FROM rules ORDER BY leverage DESC, antecedent LIMIT 5;

-- Wednesday: rank by the money in a rule's own items, which is far less than that in its whole invoices.
CREATE TABLE money AS
WITH matches AS (
    SELECT rule_number, antecedent, consequent, invoice, invoice_amount FROM rule_baskets('invoices', 'rules')
), own AS (
    SELECT rule_number, sum(amount) AS own_revenue
    FROM (SELECT rule_number, invoice, unnest(antecedent || consequent) AS product FROM matches)
    JOIN sales USING (invoice, product)
    GROUP BY ALL
)
SELECT antecedent, consequent, round(own_revenue) AS own_revenue, round(sum(invoice_amount)) AS invoice_revenue
FROM matches JOIN own USING (rule_number)
GROUP BY ALL;

FROM money ORDER BY own_revenue DESC, antecedent LIMIT 5;

SELECT round(median(invoice_revenue / own_revenue), 1) AS typical_ratio FROM money;

-- Thursday: compare countries, first by their own best rules and then on the rules above.
SELECT country, antecedent, consequent, count, baskets
FROM (MINE RULES FROM invoices PER country WITH (top_k = 1))
ORDER BY baskets DESC LIMIT 5;

SELECT country, baskets, round(sum(count) / sum(antecedent_count), 2) AS confidence
FROM evaluate_rules('invoices', 'rules', per := 'country')
GROUP BY ALL ORDER BY baskets DESC LIMIT 5;

-- Friday: do last half-year's rules hold in the next?
CREATE TABLE lasting AS
FROM evaluate_rules('invoices', 'rules', filter := 'day >= ''2011-06-01''')
WHERE confidence >= 0.4 AND count >= 20;

SELECT (SELECT count(*) FROM rules) AS mined, count(*) AS still_hold FROM lasting;

-- Saturday: recommend for open carts. The last day's invoices stand in for them.
CREATE TABLE carts AS
SELECT invoice AS basket, list(product) AS items FROM sales WHERE day = (SELECT max(day) FROM sales) GROUP BY ALL;

SELECT basket, rank, item, antecedent AS because, round(confidence, 2) AS confidence
FROM recommend('lasting', 'carts', k := 2)
ORDER BY basket, rank LIMIT 6;
