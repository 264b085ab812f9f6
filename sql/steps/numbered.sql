-- Each chosen basket with the number of its value, counting from 0 in the values' order.
SELECT dbmine_position AS position, number
FROM $values AS valued
JOIN (
    SELECT value, (row_number() OVER (ORDER BY value ASC) - 1)::INTEGER AS number FROM (SELECT DISTINCT value FROM $values)
) AS numbers ON valued.value = numbers.value
