-- How to try a kept column as an explanation. A customer's number is a code, and no quantity.
CASE
    WHEN $is_customer THEN 'code'
    WHEN regexp_full_match(typeof(first($column)), '$number') THEN 'number'
    WHEN regexp_full_match(typeof(first($column)), '$date') THEN 'date'
    ELSE 'code'
END
