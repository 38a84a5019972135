-- Adds units to the experiment "plain" as schema 4 stored them. Half have logged in, and each has one event and an outcome.
-- Building the indexes afterwards is many times faster than filling them.
SET LOCAL search_path = temper;
SET LOCAL maintenance_work_mem = '256MB';
ALTER TABLE assignments DROP CONSTRAINT assignments_pkey;
ALTER TABLE events DROP CONSTRAINT events_pkey;
ALTER TABLE links DROP CONSTRAINT links_pkey;
ALTER TABLE outcomes DROP CONSTRAINT outcomes_pkey;
DROP INDEX links_by_user, assignments_by_experiment, outcomes_by_experiment;

-- The dump's messages are for no one.
DELETE FROM webhooks;

CREATE TEMPORARY TABLE people ON COMMIT DROP AS
SELECT n, md5('visitor' || n) AS visitor, CASE WHEN mod(n, 2) = 0 THEN md5('user' || n) END AS user_id,
    mod(n / 2, 2) AS arm, mod(n / 4, 10) = 0 AS converts
FROM generate_series(1, %d) n;

INSERT INTO assignments (unit, experiment_id, arm, period, assigned_at, batch)
SELECT visitor, id, arm, 1, started_at, first_batch + 1 FROM experiments, people WHERE key = 'plain';

INSERT INTO links (unit, user_id, batch, linked_at)
SELECT unit, user_id, first_batch + 2, started_at
FROM experiments, people, LATERAL (VALUES (visitor), (user_id)) ids (unit) WHERE key = 'plain' AND user_id IS NOT NULL;

INSERT INTO events (unit, id, name, happened_at, from_client, batch)
SELECT coalesce(user_id, visitor), md5('event' || n), CASE WHEN converts THEN 'signup' ELSE 'pageview' END,
    started_at + interval '1 second', false, first_batch + 3
FROM experiments, people WHERE key = 'plain';

-- In the dump, p1 has converted and p0 has not. The tallies need nothing, since the migration drops them.
INSERT INTO outcomes (unit, experiment_id, arm, period, assigned_at, started_at, status, detail)
SELECT coalesce(user_id, visitor), id, people.arm, 1, experiments.started_at, experiments.started_at, status, detail
FROM experiments JOIN outcomes ON experiment_id = id JOIN people ON converts = (unit = 'p1') WHERE key = 'plain' AND unit IN ('p0', 'p1');

ALTER TABLE assignments ADD PRIMARY KEY (unit, experiment_id);
ALTER TABLE events ADD PRIMARY KEY (unit, name, id, from_client);
ALTER TABLE links ADD PRIMARY KEY (unit, batch);
ALTER TABLE outcomes ADD PRIMARY KEY (unit, experiment_id);
CREATE INDEX links_by_user ON links (user_id);
CREATE INDEX assignments_by_experiment ON assignments (experiment_id);
CREATE INDEX outcomes_by_experiment ON outcomes (experiment_id);
