-- Adds units to the experiment "plain" as schema 3 stored them. Half have logged in, and each has one event.
-- Building the indexes afterwards is many times faster than filling them.
SET LOCAL maintenance_work_mem = '256MB';
ALTER TABLE assignments DROP CONSTRAINT assignments_pkey;
ALTER TABLE events DROP CONSTRAINT events_pkey;
ALTER TABLE links DROP CONSTRAINT links_pkey;
DROP INDEX links_by_user;

CREATE TEMPORARY TABLE people ON COMMIT DROP AS
SELECT n, md5('visitor' || n) AS visitor, CASE WHEN mod(n, 2) = 0 THEN md5('user' || n) END AS user_id FROM generate_series(1, %d) n;

-- A user has a copy of the visitor's assignment, from the later batch of their link.
INSERT INTO assignments (unit, experiment_id, arm, period, assigned_at, batch)
SELECT unit, id, mod(n / 2, 2), 1, started_at, first_batch + later
FROM experiments, people, LATERAL (VALUES (visitor, 1), (user_id, 2)) ids (unit, later) WHERE key = 'plain' AND unit IS NOT NULL;

INSERT INTO links (unit, user_id, batch)
SELECT unit, user_id, first_batch + 2
FROM experiments, people, LATERAL (VALUES (visitor), (user_id)) ids (unit) WHERE key = 'plain' AND user_id IS NOT NULL;

INSERT INTO events (unit, id, name, happened_at, from_client, batch)
SELECT coalesce(user_id, visitor), md5('event' || n), CASE WHEN mod(n / 4, 10) = 0 THEN 'signup' ELSE 'pageview' END,
    started_at + interval '1 second', false, first_batch + 3
FROM experiments, people WHERE key = 'plain';

ALTER TABLE assignments ADD PRIMARY KEY (unit, experiment_id);
ALTER TABLE events ADD PRIMARY KEY (unit, id, from_client);
ALTER TABLE links ADD PRIMARY KEY (unit);
CREATE INDEX links_by_user ON links (user_id);
