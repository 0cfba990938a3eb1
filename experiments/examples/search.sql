-- A pgbench script. A customer looks for a product by its name, which has no index.
\set product random(1, 100000)
SELECT id, price FROM products WHERE name = md5(:product::text);
