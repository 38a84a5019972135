-- An import's rows, on their way into assignments.
CREATE TEMPORARY TABLE staged (line bigint NOT NULL, at timestamptz, outcome float8, arm integer NOT NULL, unit text COLLATE "C" NOT NULL, attributes text NOT NULL) ON COMMIT DROP;
