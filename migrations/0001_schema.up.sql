-- Definitions and what is published of them.

CREATE TABLE catalog (
    only_row      boolean PRIMARY KEY DEFAULT true CONSTRAINT catalog_has_one_row CHECK (only_row),
    installation  text   NOT NULL DEFAULT gen_random_uuid(),
    -- Raised under the row's lock, so revisions commit in order, unlike a sequence.
    revision      bigint NOT NULL DEFAULT 0,
    keys_revision bigint NOT NULL DEFAULT 0
);
INSERT INTO catalog DEFAULT VALUES;

CREATE TABLE experiments (
    id          integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    key         text COLLATE "C" NOT NULL UNIQUE,
    -- json, not jsonb, keeps an arm's value as it was given.
    definition  json   NOT NULL,
    created_as  json   NOT NULL,
    edits       bigint NOT NULL DEFAULT 0,
    salt        bigint NOT NULL,
    group_key   text,
    created_at  timestamptz NOT NULL,
    started_at  timestamptz,
    stopped_at  timestamptz,
    -- The times at which it was paused and resumed, in turn.
    pauses      timestamptz[] NOT NULL DEFAULT '{}',
    first_batch bigint,
    last_batch  bigint,
    CONSTRAINT start_has_its_batch CHECK ((started_at IS NULL) = (first_batch IS NULL)),
    CONSTRAINT stop_has_its_batch CHECK ((stopped_at IS NULL) = (last_batch IS NULL))
);

-- What the worker has done and has still to do. Its row lock guards an experiment's decisions.
CREATE TABLE progress (
    experiment_id  integer PRIMARY KEY REFERENCES experiments ON DELETE CASCADE,
    decide_at      timestamptz,
    recount_wanted bigint  NOT NULL DEFAULT 0,
    recount_done   bigint  NOT NULL DEFAULT 0,
    epoch          integer NOT NULL DEFAULT 0,
    imports        integer NOT NULL DEFAULT 0,
    last_event_at  timestamptz,
    failure        text    NOT NULL DEFAULT ''
);

CREATE TABLE policies (
    experiment_id integer REFERENCES experiments ON DELETE CASCADE,
    version       integer CONSTRAINT versions_start_at_one CHECK (version >= 1),
    split         float8[] NOT NULL,
    reason        text NOT NULL,
    inputs        json NOT NULL,
    created_at    timestamptz NOT NULL,
    PRIMARY KEY (experiment_id, version)
);

CREATE TABLE publications (
    key      text COLLATE "C" PRIMARY KEY,
    revision bigint NOT NULL UNIQUE,
    body     json   NOT NULL
);

CREATE TABLE reports (
    experiment_id integer PRIMARY KEY REFERENCES experiments ON DELETE CASCADE,
    report        json NOT NULL
);

CREATE TABLE history (
    experiment_id integer REFERENCES experiments ON DELETE CASCADE,
    id            bigint GENERATED ALWAYS AS IDENTITY,
    as_of         timestamptz NOT NULL,
    entry         json NOT NULL,
    PRIMARY KEY (experiment_id, id)
);

-- Raw rows. They are keyed by unit and have no foreign keys, so they can be sharded by it.
-- Each carries the batch that stored it, and is tallied once that batch has left the inbox.

CREATE SEQUENCE batches;

CREATE TABLE assignments (
    assigned_at      timestamptz NOT NULL,
    batch            bigint  NOT NULL,
    experiment_id    integer NOT NULL,
    arm              integer NOT NULL,
    period           integer NOT NULL,
    awaits_exposure  boolean NOT NULL DEFAULT false,
    from_client      boolean NOT NULL DEFAULT false,
    imported         boolean NOT NULL DEFAULT false,
    unit             text COLLATE "C" NOT NULL,
    imported_outcome float8,
    PRIMARY KEY (unit, experiment_id)
);

CREATE TABLE events (
    happened_at timestamptz NOT NULL,
    batch       bigint  NOT NULL,
    value       float8,
    from_client boolean NOT NULL,
    unit        text COLLATE "C" NOT NULL,
    id          text COLLATE "C" NOT NULL,
    name        text COLLATE "C" NOT NULL,
    PRIMARY KEY (unit, id, from_client)
);

-- A known user is linked to itself, so the primary key keeps it from being linked to another.
CREATE TABLE links (
    batch   bigint NOT NULL,
    unit    text COLLATE "C" PRIMARY KEY,
    user_id text COLLATE "C" NOT NULL
);
CREATE INDEX links_by_user ON links (user_id);

-- Points in imported files that are not a linear experiment's own. Their arms follow its own.
CREATE TABLE imported_points (
    experiment_id integer REFERENCES experiments ON DELETE CASCADE,
    arm           integer,
    point         float8[] NOT NULL,
    PRIMARY KEY (experiment_id, arm)
);

-- The worker's queues and its tallies.

-- One row a commit, written by the statement that writes the raw rows.
CREATE TABLE inbox (
    batch       bigint PRIMARY KEY,
    stored_at   timestamptz NOT NULL DEFAULT now(),
    size        integer NOT NULL,
    units       text[]  NOT NULL,
    event_names text[],
    experiments integer[]
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000, vacuum_truncate = false);
-- These rows live for seconds, which does not repay compression.
ALTER TABLE inbox ALTER units SET STORAGE EXTERNAL, ALTER event_names SET STORAGE EXTERNAL;

-- Stores a batch that holds no repeat, or else nothing, and says which. A plain insert costs a third
-- less than ON CONFLICT. Catching the violation here keeps the unit's id out of Postgres's log.
CREATE FUNCTION add_new_events(units text[], ids text[], names text[], "values" float8[], times timestamptz[], from_clients boolean[])
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    new_batch bigint := nextval('batches');
BEGIN
    INSERT INTO events (unit, id, name, value, happened_at, from_client, batch)
    SELECT unnest(units), unnest(ids), unnest(names), nullif(unnest("values"), 'NaN'), unnest(times), unnest(from_clients), new_batch;
    INSERT INTO inbox (batch, size, units, event_names) VALUES (new_batch, cardinality(units), units, names);
    RETURN true;
EXCEPTION WHEN unique_violation THEN
    RETURN false;
END $$;

CREATE TABLE open_windows (
    closes_at     timestamptz,
    experiment_id integer,
    unit          text COLLATE "C",
    PRIMARY KEY (closes_at, experiment_id, unit)
);

CREATE TABLE maturity (
    only_row boolean PRIMARY KEY DEFAULT true CONSTRAINT maturity_has_one_row CHECK (only_row),
    -- Windows that end by this time are tallied as closed.
    through  timestamptz NOT NULL DEFAULT 'epoch'
);
INSERT INTO maturity DEFAULT VALUES;

CREATE TABLE heartbeat (
    only_row      boolean PRIMARY KEY DEFAULT true CONSTRAINT heartbeat_has_one_row CHECK (only_row),
    at            timestamptz NOT NULL,
    pass_interval interval    NOT NULL
);

CREATE TABLE tallies (
    experiment_id integer REFERENCES experiments ON DELETE CASCADE,
    measure       text COLLATE "C",
    period        integer,
    day           integer,
    arm           integer,
    count         bigint  NOT NULL,
    total         numeric NOT NULL,
    squares       numeric NOT NULL,
    PRIMARY KEY (experiment_id, measure, period, day, arm)
) WITH (fillfactor = 70);

-- Access.

CREATE TABLE api_keys (
    id         integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name       text   NOT NULL,
    role       text   NOT NULL CONSTRAINT role_is_known CHECK (role IN ('admin', 'analyst', 'server', 'client')),
    hash       bytea  NOT NULL UNIQUE,
    origins    text[] NOT NULL,
    configured boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL,
    revoked_at timestamptz
);

CREATE TABLE sessions (
    hash       bytea PRIMARY KEY,
    key_id     integer NOT NULL REFERENCES api_keys ON DELETE CASCADE,
    expires_at timestamptz NOT NULL
);

CREATE TABLE audit (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at      timestamptz NOT NULL,
    actor   text NOT NULL,
    action  text NOT NULL,
    subject text NOT NULL,
    detail  json NOT NULL
);
CREATE INDEX audit_by_subject ON audit (subject, id);
