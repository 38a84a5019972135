-- name: ImportedPoints :many
SELECT point FROM imported_points WHERE experiment_id = @experiment_id ORDER BY arm;

-- name: ImportedPoint :one
SELECT point FROM imported_points WHERE experiment_id = @experiment_id AND arm = @arm;

-- name: InsertImportedPoints :copyfrom
INSERT INTO imported_points (experiment_id, arm, point) VALUES ($1, $2, $3);

-- name: DeleteImportedPoints :exec
DELETE FROM imported_points WHERE experiment_id = @experiment_id;

-- name: NewImportID :one
SELECT nextval('import_ids')::int AS id, nextval('batches')::bigint AS batch;

-- name: InsertImport :exec
INSERT INTO imports (id, experiment_id, batch, imported_at, imported_by, summary, fingerprint)
VALUES (@id, nullif(@experiment_id::int, 0), @batch, @imported_at, @imported_by, @summary, @fingerprint);

-- name: Imports :many
-- The experiment 0 stands for files of events.
SELECT * FROM imports WHERE experiment_id = @experiment_id::int OR @experiment_id::int = 0 AND experiment_id IS NULL ORDER BY id DESC;

-- name: DeleteImport :exec
DELETE FROM imports WHERE id = @id;

-- name: HasImportedCounts :one
SELECT EXISTS (SELECT FROM imports WHERE experiment_id = @experiment_id::int AND summary ->> 'kind' = 'counts');

-- name: AllowLargeSorts :exec
SELECT set_config('work_mem', '64MB', true);

-- name: StagedRows :many
SELECT * FROM staged ORDER BY unit, at, line;

-- name: AssignmentsIn :many
-- Adding 0 keeps the plan off the index by experiment, whose statistics know nothing of the file's rows.
SELECT * FROM assignments WHERE unit = ANY (@units::text[]) AND experiment_id + 0 = @experiment_id::int;

-- name: AssignmentsOfImport :many
-- Ordered by the bare unit, the plan might walk every experiment's rows.
SELECT unit FROM assignments WHERE experiment_id = @experiment_id AND (
    import_id = @import_id::int OR import_layers IS NOT NULL OR @import_id::int = 0 AND import_id IS NULL AND (imported OR imported_outcome IS NOT NULL))
ORDER BY unit || '';

-- name: CopyImportedAssignments :copyfrom
INSERT INTO assignments (unit, experiment_id, arm, period, assigned_at, batch, imported, attributes, imported_outcome, import_id, import_detail, import_layers)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12);

-- name: SaveImportedAssignments :one
-- It leaves alone a unit that was assigned live since it was read. NaN stands for no outcome, and -1 for no import.
-- It counts the rows itself, since Citus would count those that it left alone too.
WITH saved AS (
    INSERT INTO assignments (unit, experiment_id, arm, period, assigned_at, batch, imported, attributes, imported_outcome, import_id, import_detail, import_layers)
    SELECT unnest(@units::text[]), @experiment_id::int, unnest(@arms::int[]), unnest(@periods::int[]), unnest(@times::timestamptz[]), 0, unnest(@imported::boolean[]),
        unnest(@attributes::text[]), nullif(unnest(@outcomes::float8[]), 'NaN'), nullif(unnest(@imports::int[]), -1), nullif(unnest(@details::text[]), ''), nullif(unnest(@layers::text[]), '')
    ON CONFLICT (unit, experiment_id) DO UPDATE SET period = excluded.period, assigned_at = excluded.assigned_at, attributes = excluded.attributes,
        imported_outcome = excluded.imported_outcome, import_id = excluded.import_id, import_detail = excluded.import_detail, import_layers = excluded.import_layers
    WHERE assignments.imported = excluded.imported RETURNING 1)
SELECT count(*) FROM saved;

-- name: DeleteImportedAssignments :exec
DELETE FROM assignments WHERE unit = ANY (@units::text[]) AND experiment_id + 0 = @experiment_id::int AND imported;

-- name: VoidAllCaches :exec
-- An allocator that finds no list of ids for a revision forgets all.
UPDATE identity_revision SET revision = revision + 1;

-- name: StoreStagedEvents :many
-- Rows with no id that are alike in all else are told apart by a number.
WITH stored AS (
    INSERT INTO events (unit, name, id, from_client, value, currency, properties, happened_at, batch, imported)
    SELECT unit, name, CASE WHEN numbered THEN id || row_number() OVER alike ELSE id END, false, value, currency, properties, at, @batch::bigint, true
    FROM staged_events WINDOW alike AS (PARTITION BY unit, name, id ORDER BY line ROWS UNBOUNDED PRECEDING)
    ON CONFLICT DO NOTHING RETURNING unit, name),
marked AS (
    INSERT INTO marks (shard, recount, size, units)
    SELECT shard_of(unit), @recount::int, count(*), array_agg(unit)
    FROM (SELECT unit, row_number() OVER () / 16000 AS part FROM stored) parts GROUP BY part, 1 ORDER BY part)
SELECT name, count(*) AS events FROM stored GROUP BY name;

-- name: DeleteEventsOfBatch :many
WITH deleted AS (DELETE FROM events WHERE events.batch = @batch::bigint AND imported RETURNING unit, name),
marked AS (
    INSERT INTO marks (shard, recount, size, units)
    SELECT shard_of(unit), @recount::int, count(*), array_agg(unit)
    FROM (SELECT unit, row_number() OVER () / 16000 AS part FROM deleted) parts GROUP BY part, 1 ORDER BY part)
SELECT name, count(*) AS events FROM deleted GROUP BY name;

-- name: AwaitEarlierRecounts :exec
-- A shard's marks are taken in the order of their recount, so these empty ones last until those with a lower one are done.
INSERT INTO marks (shard, recount, size, units) SELECT id, unnest(@experiments::int[]), 1, '{}' FROM shards WHERE id >= 0;

-- name: HasUnitsWithoutIDs :one
SELECT EXISTS (SELECT 1 FROM assignments WHERE unit > 'file-' AND unit < 'file.' AND experiment_id = @experiment_id AND imported AND import_id IS NULL);
