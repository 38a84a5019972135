-- name: InsertShare :one
INSERT INTO shares (experiment_id, token, created_at, created_by) SELECT id, @token, @created_at, @created_by FROM experiments
WHERE experiments.id = @experiment_id AND (SELECT count(*) FROM shares WHERE experiment_id = @experiment_id) < @most::bigint FOR KEY SHARE RETURNING *;

-- name: SharesOf :many
SELECT * FROM shares WHERE experiment_id = @experiment_id ORDER BY id;

-- name: DeleteShare :one
DELETE FROM shares WHERE experiment_id = @experiment_id AND id = @id RETURNING id;

-- name: SharedExperiment :one
SELECT experiments.* FROM experiments JOIN shares ON experiment_id = experiments.id WHERE token = @token;
