-- name: ImportedPoints :many
SELECT point FROM imported_points WHERE experiment_id = @experiment_id ORDER BY arm;

-- name: ImportedPoint :one
SELECT point FROM imported_points WHERE experiment_id = @experiment_id AND arm = @arm;

-- name: InsertImportedPoints :copyfrom
INSERT INTO imported_points (experiment_id, arm, point) VALUES ($1, $2, $3);

-- name: MergeStaged :one
-- Each unit's rows become one assignment, with the arm and attributes of the first. A stored unit takes only the outcome, and an imported one the attributes too.
WITH units AS MATERIALIZED (
    SELECT @prefix::text || unit AS unit, (min(ARRAY[line, arm]))[2] AS arm, min(at) AS at,
        coalesce(substr(min((lpad(line::text, 12, '0') || attributes) COLLATE "C") FILTER (WHERE attributes <> ''), 13), '') AS attributes,
        CASE WHEN @conversion::boolean THEN max(outcome) ELSE sum(outcome::text::numeric)::float8 END AS outcome
    FROM staged GROUP BY staged.unit ORDER BY staged.unit),
written AS (
    INSERT INTO assignments (unit, experiment_id, arm, period, assigned_at, batch, imported, imported_outcome, attributes)
    SELECT unit, @experiment_id::int, arm, CASE WHEN at IS NULL THEN @undated_period::int ELSE 0 END, coalesce(at, @now::timestamptz), 0, true, outcome, attributes FROM units
    ON CONFLICT (unit, experiment_id) DO UPDATE SET imported_outcome = excluded.imported_outcome,
        attributes = CASE WHEN assignments.imported AND excluded.attributes <> '' THEN excluded.attributes ELSE assignments.attributes END
    WHERE assignments.imported_outcome IS DISTINCT FROM excluded.imported_outcome OR assignments.imported AND excluded.attributes NOT IN ('', assignments.attributes)
    RETURNING unit, xmax::text = '0' AS added),
marked AS (
    INSERT INTO marks (shard, recount, size, units)
    SELECT shard_of(unit), @experiment_id::int, count(*), array_agg(unit)
    FROM (SELECT unit, row_number() OVER () / 16000 AS part FROM written) parts GROUP BY part, 1 ORDER BY part)
SELECT (SELECT count(*) FROM units) AS units, count(*) FILTER (WHERE added) AS added, count(*) FILTER (WHERE NOT added) AS updated FROM written;

-- name: FirstArmClash :one
SELECT line, assignments.arm FROM staged JOIN assignments ON assignments.unit = @prefix::text || staged.unit AND experiment_id = @experiment_id
WHERE assignments.arm <> staged.arm ORDER BY line LIMIT 1;
