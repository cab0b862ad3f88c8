-- Inserts, indexes, joins, sorts, window functions, JSON, updates and deletes on a small shop's tables.
CREATE TABLE size AS SELECT 100000 AS orders;
CREATE TABLE customer(id INTEGER PRIMARY KEY, name TEXT NOT NULL, region INTEGER);
CREATE TABLE purchase(id INTEGER PRIMARY KEY, customer INTEGER, day TEXT, amount REAL, note TEXT);

WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n, size WHERE i < orders / 20)
INSERT INTO customer SELECT i, printf('customer %x', i * 2654435761 % 4294967296), i * 7 % 13 FROM n;

WITH RECURSIVE n(i, seed) AS (SELECT 1, 1 UNION ALL SELECT i + 1, seed * 16807 % 2147483647 FROM n, size WHERE i < orders)
INSERT INTO purchase
SELECT i, 1 + seed % (orders / 20), date('2020-01-01', '+' || (seed % 1000) || ' days'), seed % 10007 / 100.0, hex(seed)
FROM n, size;

CREATE INDEX by_customer ON purchase(customer, day);
CREATE INDEX by_note ON purchase(note);

SELECT region, count(*), round(sum(amount), 2), min(day)
FROM purchase JOIN customer ON customer.id = purchase.customer GROUP BY region;
SELECT name, round(avg(amount), 4) AS mean
FROM purchase JOIN customer ON customer.id = purchase.customer GROUP BY name ORDER BY mean DESC, name LIMIT 5;
SELECT count(*), count(DISTINCT day) FROM purchase WHERE note LIKE '%3337%' OR note GLOB '31*30';
SELECT round(max(running), 2)
FROM (SELECT sum(amount) OVER (PARTITION BY customer ORDER BY day, id ROWS 3 PRECEDING) AS running FROM purchase);
SELECT sum(json_extract(json_object('id', id, 'tags', json_array(day, amount)), '$.id')) FROM purchase WHERE id % 4 = 0;

UPDATE purchase SET amount = amount * 1.1, note = lower(note) || '!' WHERE customer % 3 = 0;
DELETE FROM purchase WHERE day < '2020-06-01';
SELECT count(*), round(total(amount), 2), max(length(note)) FROM purchase;
PRAGMA integrity_check;
