-- A dump of schema version 2 in mid-work, with digests, rows in the inbox and windows open. The data is synthetic.
SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE FUNCTION public.add_new_events(units text[], ids text[], names text[], "values" double precision[], times timestamp with time zone[], from_clients boolean[]) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
    new_batch bigint := nextval('batches');
BEGIN
    INSERT INTO events (unit, id, name, value, happened_at, from_client, batch)
    SELECT unnest(units), unnest(ids), unnest(names), nullif(unnest("values"), 'NaN'), unnest(times), unnest(from_clients), new_batch;
    INSERT INTO inbox (batch, size, units, event_names, event_times, event_values, from_clients)
    VALUES (new_batch, cardinality(units), units, names, times, "values", from_clients);
    RETURN true;
EXCEPTION WHEN unique_violation THEN
    RETURN false;
END $$;
CREATE FUNCTION public.count_as_edit() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    UPDATE experiments SET edits = edits + 1 WHERE id = NEW.experiment_id;
    RETURN NULL;
END $$;
CREATE FUNCTION public.note_deletion() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO deleted_experiments VALUES (OLD.id);
    RETURN NULL;
END $$;
CREATE FUNCTION public.refuse_tally() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    RAISE object_not_in_prerequisite_state USING MESSAGE = 'the database was migrated by a newer Temper; upgrade this program';
END $$;
CREATE FUNCTION public.void_digests() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    NEW.edit_batch := nextval('batches');
    RETURN NEW;
END $$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.api_keys (
    id integer NOT NULL,
    name text NOT NULL,
    role text NOT NULL,
    hash bytea NOT NULL,
    origins text[] NOT NULL,
    configured boolean DEFAULT false NOT NULL,
    created_at timestamp with time zone NOT NULL,
    revoked_at timestamp with time zone,
    CONSTRAINT role_is_known CHECK ((role = ANY (ARRAY['admin'::text, 'analyst'::text, 'server'::text, 'client'::text])))
);
ALTER TABLE public.api_keys ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.api_keys_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.assignments (
    assigned_at timestamp with time zone NOT NULL,
    batch bigint NOT NULL,
    experiment_id integer NOT NULL,
    arm integer NOT NULL,
    period integer NOT NULL,
    awaits_exposure boolean DEFAULT false NOT NULL,
    from_client boolean DEFAULT false NOT NULL,
    imported boolean DEFAULT false NOT NULL,
    unit text NOT NULL COLLATE pg_catalog."C",
    imported_outcome double precision
);
CREATE TABLE public.audit (
    id bigint NOT NULL,
    at timestamp with time zone NOT NULL,
    actor text NOT NULL,
    action text NOT NULL,
    subject text NOT NULL,
    detail json NOT NULL
);
ALTER TABLE public.audit ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.audit_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE SEQUENCE public.batches
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
CREATE TABLE public.catalog (
    only_row boolean DEFAULT true NOT NULL,
    installation text DEFAULT gen_random_uuid() NOT NULL,
    revision bigint DEFAULT 0 NOT NULL,
    keys_revision bigint DEFAULT 0 NOT NULL,
    CONSTRAINT catalog_has_one_row CHECK (only_row)
);
CREATE TABLE public.deleted_experiments (
    id integer NOT NULL
);
CREATE TABLE public.digests (
    edit_batch bigint NOT NULL,
    opened_at timestamp with time zone,
    experiment_id integer NOT NULL,
    tester boolean NOT NULL,
    unit text NOT NULL COLLATE pg_catalog."C",
    under text NOT NULL,
    sums text NOT NULL
)
WITH (fillfactor='90');
CREATE TABLE public.events (
    happened_at timestamp with time zone NOT NULL,
    batch bigint NOT NULL,
    value double precision,
    from_client boolean NOT NULL,
    unit text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.experiments (
    id integer NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    definition json NOT NULL,
    created_as json NOT NULL,
    edits bigint DEFAULT 0 NOT NULL,
    salt bigint NOT NULL,
    group_key text,
    created_at timestamp with time zone NOT NULL,
    started_at timestamp with time zone,
    stopped_at timestamp with time zone,
    pauses timestamp with time zone[] DEFAULT '{}'::timestamp with time zone[] NOT NULL,
    first_batch bigint,
    last_batch bigint,
    edit_batch bigint DEFAULT nextval('public.batches'::regclass) NOT NULL,
    CONSTRAINT start_has_its_batch CHECK (((started_at IS NULL) = (first_batch IS NULL))),
    CONSTRAINT stop_has_its_batch CHECK (((stopped_at IS NULL) = (last_batch IS NULL)))
);
ALTER TABLE public.experiments ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.experiments_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.heartbeat (
    only_row boolean DEFAULT true NOT NULL,
    at timestamp with time zone NOT NULL,
    pass_interval interval NOT NULL,
    CONSTRAINT heartbeat_has_one_row CHECK (only_row)
);
CREATE TABLE public.history (
    experiment_id integer NOT NULL,
    id bigint NOT NULL,
    as_of timestamp with time zone NOT NULL,
    entry json NOT NULL
);
ALTER TABLE public.history ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.history_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.imported_points (
    experiment_id integer NOT NULL,
    arm integer NOT NULL,
    point double precision[] NOT NULL
);
CREATE TABLE public.inbox (
    batch bigint NOT NULL,
    stored_at timestamp with time zone DEFAULT now() NOT NULL,
    size integer NOT NULL,
    units text[] NOT NULL,
    event_names text[],
    experiments integer[],
    event_times timestamp with time zone[],
    event_values double precision[],
    from_clients boolean[],
    assigned_at timestamp with time zone,
    arms integer[],
    periods integer[],
    await_exposure boolean[]
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='2000', vacuum_truncate='false');
ALTER TABLE ONLY public.inbox ALTER COLUMN units SET STORAGE EXTERNAL;
ALTER TABLE ONLY public.inbox ALTER COLUMN event_names SET STORAGE EXTERNAL;
ALTER TABLE ONLY public.inbox ALTER COLUMN event_times SET STORAGE EXTERNAL;
ALTER TABLE ONLY public.inbox ALTER COLUMN event_values SET STORAGE EXTERNAL;
ALTER TABLE ONLY public.inbox ALTER COLUMN from_clients SET STORAGE EXTERNAL;
CREATE TABLE public.links (
    batch bigint NOT NULL,
    unit text NOT NULL COLLATE pg_catalog."C",
    user_id text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.maturity (
    only_row boolean DEFAULT true NOT NULL,
    through timestamp with time zone DEFAULT '1970-01-01 00:00:00+00'::timestamp with time zone NOT NULL,
    steps bigint DEFAULT 0 NOT NULL,
    CONSTRAINT maturity_has_one_row CHECK (only_row)
);
CREATE TABLE public.open_windows (
    closes_at timestamp with time zone NOT NULL,
    experiment_id integer NOT NULL,
    unit text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.policies (
    experiment_id integer NOT NULL,
    version integer NOT NULL,
    split double precision[] NOT NULL,
    reason text NOT NULL,
    inputs json NOT NULL,
    created_at timestamp with time zone NOT NULL,
    CONSTRAINT versions_start_at_one CHECK ((version >= 1))
);
CREATE TABLE public.progress (
    experiment_id integer NOT NULL,
    decide_at timestamp with time zone,
    recount_wanted bigint DEFAULT 0 NOT NULL,
    recount_done bigint DEFAULT 0 NOT NULL,
    epoch integer DEFAULT 0 NOT NULL,
    imports integer DEFAULT 0 NOT NULL,
    last_event_at timestamp with time zone,
    failure text DEFAULT ''::text NOT NULL
);
CREATE TABLE public.publications (
    key text NOT NULL COLLATE pg_catalog."C",
    revision bigint NOT NULL,
    body json NOT NULL
);
CREATE TABLE public.reports (
    experiment_id integer NOT NULL,
    report json NOT NULL
);
CREATE TABLE public.schema_migrations (
    version bigint NOT NULL,
    dirty boolean NOT NULL
);
CREATE TABLE public.sessions (
    hash bytea NOT NULL,
    key_id integer NOT NULL,
    expires_at timestamp with time zone NOT NULL
);
CREATE TABLE public.tallies (
    experiment_id integer NOT NULL,
    measure text NOT NULL COLLATE pg_catalog."C",
    period integer NOT NULL,
    day integer NOT NULL,
    arm integer NOT NULL,
    count bigint NOT NULL,
    total numeric NOT NULL,
    squares numeric NOT NULL
)
WITH (fillfactor='70');
INSERT INTO public.assignments VALUES
	('2027-01-01 06:40:30.3225+00', 14, 2, 1, 1, false, false, false, 'u39', NULL),
	('2027-01-01 06:40:30.327362+00', 16, 4, 0, 1, false, false, false, 'u24', NULL),
	('2027-01-01 06:40:30.328914+00', 18, 1, 0, 1, true, false, false, 'u0', NULL),
	('2027-01-01 06:40:30.329246+00', 19, 1, 0, 1, true, false, false, 'u22', NULL),
	('2027-01-01 06:40:30.330108+00', 21, 4, 0, 1, false, false, false, 'u36', NULL),
	('2027-01-01 06:41:30.337448+00', 29, 2, 1, 1, true, false, false, 'u15', NULL),
	('2027-01-01 06:41:30.338486+00', 33, 3, 1, 1, false, false, false, 'u22', NULL),
	('2027-01-01 06:41:30.341266+00', 34, 4, 1, 1, true, false, false, 'u21', NULL),
	('2027-01-01 06:41:30.342056+00', 35, 1, 1, 1, false, false, false, 'u5', NULL),
	('2027-01-01 06:41:30.342416+00', 36, 3, 1, 1, true, false, false, 'u27', NULL),
	('2027-01-01 06:41:30.342811+00', 37, 3, 0, 1, false, false, false, 'u30', NULL),
	('2027-01-01 06:41:30.343177+00', 38, 1, 0, 1, false, false, false, 'u7', NULL),
	('2027-01-01 06:41:30.343728+00', 39, 4, 1, 1, false, false, false, 'u13', NULL),
	('2027-01-01 06:41:30.344051+00', 40, 2, 1, 1, false, false, false, 'u31', NULL),
	('2027-01-01 06:42:30.34601+00', 45, 2, 0, 1, true, false, false, 'u14', NULL),
	('2027-01-01 06:42:30.346794+00', 47, 2, 0, 1, false, false, false, 'u17', NULL),
	('2027-01-01 06:42:30.351987+00', 0, 3, 0, -1, false, false, true, 'file-ed8c0bf89e8be679-1', 25),
	('2027-01-01 06:42:30.351987+00', 0, 3, 1, -1, false, false, true, 'file-ed8c0bf89e8be679-2', 2),
	('2027-01-01 06:42:30.371802+00', 0, 3, 1, -2, false, false, true, 'filed25', 2),
	('2027-01-01 06:42:30.370955+00', 59, 3, 0, 1, false, false, false, 'u12', 25),
	('2027-01-01 06:42:30.392379+00', 63, 3, 1, 1, false, false, false, 'u11', NULL),
	('2027-01-01 06:43:30.393372+00', 65, 1, 0, 1, false, false, false, 'u2', NULL),
	('2027-01-01 06:43:30.396562+00', 72, 3, 0, 1, false, false, false, 'u31', NULL),
	('2027-01-01 06:43:30.397013+00', 73, 1, 0, 1, true, false, false, 'u23', NULL),
	('2027-01-01 06:43:30.398688+00', 77, 3, 1, 1, true, false, false, 'u1', NULL),
	('2027-01-01 06:43:30.401594+00', 81, 2, 1, 1, false, false, false, 'u10', NULL),
	('2027-01-01 06:43:30.405122+00', 83, 2, 1, 1, false, false, false, 'u36', NULL),
	('2027-01-01 06:44:30.406493+00', 84, 1, 1, 1, false, false, false, 'u10', NULL),
	('2027-01-01 06:44:30.408991+00', 91, 3, 0, 1, false, false, false, 'u36', NULL),
	('2027-01-01 06:45:30.409724+00', 92, 4, 0, 1, false, false, false, 'u0', NULL),
	('2027-01-01 06:45:30.41039+00', 94, 4, 1, 1, false, false, false, 'u11', NULL),
	('2027-01-01 06:45:30.410849+00', 96, 4, 0, 1, false, false, false, 'u16', NULL),
	('2027-01-01 06:45:30.411782+00', 98, 4, 1, 1, false, false, false, 'u6', NULL),
	('2027-01-01 06:45:30.412337+00', 100, 3, 1, 1, false, false, false, 'u6', NULL),
	('2027-01-01 06:46:30.413444+00', 104, 2, 1, 1, true, false, false, 'u34', NULL),
	('2027-01-01 06:42:30.346794+00', 110, 2, 0, 1, false, false, false, 'u19', NULL),
	('2027-01-01 06:46:30.417176+00', 114, 1, 0, 1, false, false, false, 'u15', NULL),
	('2027-01-01 06:46:30.419627+00', 123, 3, 0, 1, false, false, false, 'u5', NULL),
	('2027-01-01 06:47:30.421529+00', 128, 4, 0, 1, true, false, false, 'u2', NULL),
	('2027-01-01 06:47:30.428406+00', 133, 2, 1, 1, true, false, false, 'u12', NULL),
	('2027-01-01 06:47:30.429537+00', 135, 2, 0, 1, false, false, false, 'u4', NULL),
	('2027-01-01 06:47:30.429849+00', 136, 4, 0, 1, true, false, false, 'u39', NULL),
	('2027-01-01 06:47:30.430438+00', 138, 3, 0, 1, true, false, false, 'u35', NULL),
	('2027-01-01 06:47:30.434048+00', 143, 2, 0, 1, true, false, false, 'u13', NULL),
	('2027-01-01 06:47:30.434795+00', 0, 3, 0, -3, false, false, true, 'file-3908086d3bf5b444-1', 75),
	('2027-01-01 06:47:30.434795+00', 0, 3, 1, -3, false, false, true, 'file-3908086d3bf5b444-2', 2),
	('2027-01-01 06:47:30.455987+00', 0, 3, 1, -4, false, false, true, 'filed75', 2),
	('2027-01-01 06:47:30.455405+00', 147, 3, 0, 1, false, false, false, 'u25', 75),
	('2027-01-01 06:47:30.479184+00', 155, 2, 0, 1, true, false, false, 'u32', NULL),
	('2027-01-01 06:47:30.479843+00', 156, 4, 1, 1, false, false, false, 'u35', NULL),
	('2027-01-01 06:47:30.489453+00', 162, 1, 0, 2, false, false, false, 'u24', NULL),
	('2027-01-01 06:47:30.490054+00', 163, 2, 0, 1, false, false, false, 'u37', NULL),
	('2027-01-01 06:47:30.490668+00', 164, 1, 1, 2, false, false, false, 'u3', NULL),
	('2027-01-01 06:47:30.492132+00', 168, 1, 0, 2, false, false, false, 'u8', NULL),
	('2027-01-01 06:48:30.495983+00', 177, 4, 0, 1, false, false, false, 'u25', NULL),
	('2027-01-01 06:49:30.497646+00', 180, 3, 0, 1, true, false, false, 'u37', NULL),
	('2027-01-01 06:49:30.500172+00', 187, 1, 0, 2, false, false, false, 'u31', NULL),
	('2027-01-01 06:49:30.503288+00', 191, 4, 0, 1, true, false, false, 'u32', NULL),
	('2027-01-01 06:50:30.535207+00', 198, 3, 0, 1, true, false, false, 'u21', NULL),
	('2027-01-01 06:50:30.535793+00', 199, 4, 1, 1, true, false, false, 'u19', NULL),
	('2027-01-01 06:50:30.539015+00', 206, 4, 0, 1, false, false, false, 'u1', NULL),
	('2027-01-01 06:50:30.540662+00', 209, 4, 1, 1, true, false, false, 'u20', NULL),
	('2027-01-01 06:50:30.540981+00', 210, 3, 0, 1, true, false, false, 'u3', NULL),
	('2027-01-01 06:51:30.5425+00', 215, 4, 1, 1, true, false, false, 'u37', NULL),
	('2027-01-01 06:51:30.543273+00', 217, 1, 0, 2, false, false, false, 'u32', NULL),
	('2027-01-01 06:51:30.554532+00', 230, 3, 1, 1, false, false, false, 'u23', NULL),
	('2027-01-01 06:47:30.479843+00', 236, 4, 1, 1, false, false, false, 'u23', NULL),
	('2027-01-01 06:51:30.560947+00', 0, 3, 0, -5, false, false, true, 'file-15c5f20f2a542546-1', 125),
	('2027-01-01 06:51:30.560947+00', 0, 3, 1, -5, false, false, true, 'file-15c5f20f2a542546-2', 2),
	('2027-01-01 06:51:30.577458+00', 0, 3, 1, -6, false, false, true, 'filed125', 2),
	('2027-01-01 06:51:30.576998+00', 239, 3, 0, 1, false, false, false, 'u7', 125),
	('2027-01-01 06:51:30.595488+00', 246, 1, 0, 2, false, false, false, 'u1', NULL),
	('2027-01-01 06:51:30.596226+00', 247, 1, 0, 2, true, false, false, 'u21', NULL),
	('2027-01-01 06:51:30.596621+00', 248, 3, 0, 1, false, false, false, 'u9', NULL),
	('2027-01-01 06:51:30.600377+00', 258, 3, 0, 1, false, false, false, 'u26', NULL),
	('2027-01-01 06:51:30.609127+00', 278, 1, 1, 2, false, false, false, 'u26', NULL),
	('2027-01-01 06:51:30.61095+00', 283, 2, 1, 1, true, false, false, 'u18', NULL),
	('2027-01-01 06:47:30.434048+00', 286, 2, 0, 1, true, false, false, 'u7', NULL),
	('2027-01-01 06:41:30.343728+00', 286, 4, 1, 1, false, false, false, 'u7', NULL),
	('2027-01-01 06:51:30.612663+00', 287, 2, 0, 1, true, false, false, 'u23', NULL),
	('2027-01-01 06:51:30.620381+00', 296, 2, 0, 1, true, false, false, 'u1', NULL),
	('2027-01-01 06:51:30.621947+00', 304, 3, 1, 1, false, false, false, 'u19', NULL),
	('2027-01-01 06:51:30.622509+00', 305, 3, 0, 1, true, false, false, 'u0', NULL),
	('2027-01-01 06:51:30.623121+00', 307, 1, 1, 3, false, false, false, 'u20', NULL),
	('2027-01-01 06:51:30.623363+00', 308, 2, 1, 1, false, false, false, 'u2', NULL),
	('2027-01-01 06:51:30.624615+00', 312, 2, 0, 1, true, false, false, 'u26', NULL),
	('2027-01-01 06:51:30.625749+00', 316, 2, 1, 1, true, false, false, 'u9', NULL),
	('2027-01-01 06:52:30.627111+00', 319, 2, 1, 1, true, false, false, 'u6', NULL),
	('2027-01-01 06:52:30.627327+00', 320, 2, 1, 1, true, false, false, 'u27', NULL),
	('2027-01-01 06:54:30.630382+00', 0, 3, 0, -7, false, false, true, 'file-73d6d2f9f7ce1668-1', 175),
	('2027-01-01 06:54:30.630382+00', 0, 3, 1, -7, false, false, true, 'file-73d6d2f9f7ce1668-2', 2),
	('2027-01-01 06:54:30.644839+00', 0, 3, 1, -8, false, false, true, 'filed175', 2),
	('2027-01-01 06:42:30.345671+00', 44, 3, 1, 1, false, false, false, 'u8', 175),
	('2027-01-01 06:54:30.681287+00', 333, 2, 0, 1, true, false, false, 'u22', NULL),
	('2027-01-01 06:54:30.684814+00', 339, 2, 0, 1, true, false, false, 'u20', NULL),
	('2027-01-01 06:55:30.706829+00', 367, 1, 0, 3, false, false, false, 'late0', NULL),
	('2027-01-01 06:55:30.707574+00', 369, 2, 0, 1, false, false, false, 'late1', NULL),
	('2027-01-01 06:55:30.708288+00', 371, 3, 0, 1, false, false, false, 'late2', NULL),
	('2027-01-01 06:55:30.708838+00', 373, 1, 0, 3, false, false, false, 'late3', NULL);
INSERT INTO public.audit OVERRIDING SYSTEM VALUE VALUES
	(1, '2027-01-01 06:39:30.286927+00', 'test', 'key.create', 'key:1', '{"id":1,"name":"admin","role":"admin","origins":[],"created_at":"2027-01-01T06:39:30.286927Z","revoked_at":null}'),
	(2, '2027-01-01 06:39:30.289613+00', 'admin (key 1)', 'experiment.create', 'plain', '{"key":"plain","state":"running","metric":"buy","direction":"higher","type":"conversion","arms":[{"key":"a","prior":{"a":1,"b":1}},{"key":"b","prior":{"a":1,"b":1}}],"goal":"learn"}'),
	(3, '2027-01-01 06:39:30.30508+00', 'admin (key 1)', 'experiment.create', 'triggered', '{"key":"triggered","state":"running","metric":"buy","direction":"higher","window":"10m","trigger":"view","type":"conversion","arms":[{"key":"a","prior":{"a":1,"b":1}},{"key":"b","prior":{"a":1,"b":1}}],"goal":"learn"}'),
	(4, '2027-01-01 06:39:30.308832+00', 'admin (key 1)', 'experiment.create', 'revenue', '{"key":"revenue","state":"running","metric":"buy","direction":"higher","cap":50,"missing":"exclude","type":"value","arms":[{"key":"a"},{"key":"b"}],"goal":"learn"}'),
	(5, '2027-01-01 06:39:30.314336+00', 'admin (key 1)', 'experiment.create', 'stopped', '{"key":"stopped","state":"running","metric":"buy","direction":"higher","window":"5m","type":"conversion","arms":[{"key":"a","prior":{"a":1,"b":1}},{"key":"b","prior":{"a":1,"b":1}}],"goal":"learn"}'),
	(6, '2027-01-01 06:41:30.331579+00', 'test', 'unit.erase', '', '{"ids":0,"assignments":0,"events":0}'),
	(7, '2027-01-01 06:41:30.338707+00', 'test', 'unit.erase', '', '{"ids":0,"assignments":0,"events":0}'),
	(8, '2027-01-01 06:42:30.351987+00', 'admin (key 1)', 'experiment.import', 'revenue', '{"rows":2,"units":2,"added":2,"updated":0,"unchanged":0}'),
	(9, '2027-01-01 06:42:30.371802+00', 'admin (key 1)', 'experiment.import', 'revenue', '{"rows":2,"units":2,"added":1,"updated":1,"unchanged":0}'),
	(10, '2027-01-01 06:47:30.422039+00', 'test', 'unit.erase', '', '{"ids":1,"assignments":0,"events":2}'),
	(11, '2027-01-01 06:47:30.430627+00', 'test', 'unit.erase', '', '{"ids":1,"assignments":0,"events":1}'),
	(12, '2027-01-01 06:47:30.434795+00', 'admin (key 1)', 'experiment.import', 'revenue', '{"rows":2,"units":2,"added":2,"updated":0,"unchanged":0}'),
	(13, '2027-01-01 06:47:30.455987+00', 'admin (key 1)', 'experiment.import', 'revenue', '{"rows":2,"units":2,"added":1,"updated":1,"unchanged":0}'),
	(14, '2027-01-01 06:47:30.481219+00', 'admin (key 1)', 'experiment.change', 'plain', '{"secondary_metrics":{"from":null,"to":[{"metric":"view","type":"conversion","direction":"higher"}]}}'),
	(15, '2027-01-01 06:50:30.53116+00', 'test', 'unit.erase', '', '{"ids":1,"assignments":2,"events":2}'),
	(16, '2027-01-01 06:51:30.547381+00', 'admin (key 1)', 'experiment.change', 'stopped', '{"state":{"from":"running","to":"stopped"}}'),
	(17, '2027-01-01 06:51:30.560947+00', 'admin (key 1)', 'experiment.import', 'revenue', '{"rows":2,"units":2,"added":2,"updated":0,"unchanged":0}'),
	(18, '2027-01-01 06:51:30.577458+00', 'admin (key 1)', 'experiment.import', 'revenue', '{"rows":2,"units":2,"added":1,"updated":1,"unchanged":0}'),
	(19, '2027-01-01 06:51:30.613342+00', 'admin (key 1)', 'experiment.change', 'plain', '{"testers":{"from":null,"to":{"u1":"b"}}}'),
	(20, '2027-01-01 06:54:30.630382+00', 'admin (key 1)', 'experiment.import', 'revenue', '{"rows":2,"units":2,"added":2,"updated":0,"unchanged":0}'),
	(21, '2027-01-01 06:54:30.644839+00', 'admin (key 1)', 'experiment.import', 'revenue', '{"rows":2,"units":2,"added":1,"updated":1,"unchanged":0}'),
	(22, '2027-01-01 06:55:30.700646+00', 'test', 'unit.erase', '', '{"ids":1,"assignments":1,"events":6}');
INSERT INTO public.catalog VALUES
	(true, 'bed8768b-d9aa-4a09-8266-43b3481545c7', 10, 1);
INSERT INTO public.digests VALUES
	(148, NULL, 3, false, 'u11', '', '37.09'),
	(12, NULL, 4, false, 'u11', '', '1'),
	(6, NULL, 2, false, 'u12', '', ''),
	(6, NULL, 2, false, 'u13', '', ''),
	(12, NULL, 4, false, 'u13', '', '1'),
	(12, NULL, 4, false, 'u16', '', ''),
	(6, '2027-01-01 06:45:58.488331+00', 2, false, 'u19', '', '1'),
	(159, NULL, 1, false, 'u2', '', '1,'),
	(12, NULL, 4, false, 'u2', '', ''),
	(159, NULL, 1, false, 'u31', '', ','),
	(6, '2027-01-01 06:47:30.491568+00', 2, false, 'u31', '', ''),
	(148, NULL, 3, false, 'u31', '', '31.12'),
	(148, NULL, 3, false, 'u35', '', ''),
	(6, NULL, 2, false, 'u39', '', ''),
	(6, NULL, 2, false, 'u4', '', ''),
	(148, NULL, 3, false, 'u6', '', ''),
	(228, NULL, 4, false, 'u35', '', ''),
	(6, '2027-01-01 06:49:30.496867+00', 2, false, 'u10', '', '1'),
	(6, '2027-01-01 06:45:16.418383+00', 2, false, 'u15', '', '1'),
	(6, NULL, 2, false, 'u32', '', ''),
	(6, '2027-01-01 06:44:12.491827+00', 2, false, 'u36', '', '1'),
	(6, NULL, 2, false, 'u2', '', ''),
	(288, NULL, 1, false, 'u0', '', ','),
	(330, NULL, 3, false, 'u0', '', ''),
	(228, NULL, 4, false, 'u0', '', '1'),
	(288, NULL, 1, true, 'u1', '', ','),
	(6, NULL, 2, false, 'u1', '', ''),
	(228, NULL, 4, false, 'u1', '', ''),
	(288, NULL, 1, false, 'u10', '', '1,1'),
	(330, NULL, 3, false, 'u12', '', '76.9'),
	(228, NULL, 4, false, 'u7', '', '1'),
	(6, '2027-01-01 06:51:15.594789+00', 2, false, 'u14', '', ''),
	(288, NULL, 1, false, 'u15', '', '1,1'),
	(6, NULL, 2, false, 'u18', '', ''),
	(330, NULL, 3, false, 'u19', '', ''),
	(228, NULL, 4, false, 'u19', '', ''),
	(288, NULL, 1, false, 'u20', '', '1,'),
	(228, NULL, 4, false, 'u20', '', ''),
	(288, NULL, 1, false, 'u21', '', ','),
	(330, NULL, 3, false, 'u21', '', ''),
	(228, NULL, 4, false, 'u21', '', ''),
	(288, '2027-01-01 06:49:30.499875+00', 1, false, 'u22', '', ','),
	(330, NULL, 3, false, 'u22', '', '87.33'),
	(288, NULL, 1, false, 'u23', '', ','),
	(6, NULL, 2, false, 'u23', '', ''),
	(228, NULL, 4, false, 'u23', '', ''),
	(288, NULL, 1, false, 'u24', '', '1,1'),
	(228, NULL, 4, false, 'u24', '', ''),
	(330, NULL, 3, false, 'u25', '', '60.89'),
	(228, NULL, 4, false, 'u25', '', ''),
	(330, NULL, 3, false, 'u26', '', ''),
	(6, NULL, 2, false, 'u27', '', ''),
	(330, NULL, 3, false, 'u27', '', ''),
	(288, NULL, 1, false, 'u3', '', '1,'),
	(330, '2027-01-01 06:54:30.630201+00', 3, false, 'u3', '', ''),
	(330, NULL, 3, false, 'u30', '', '15.7'),
	(288, NULL, 1, false, 'u32', '', ','),
	(228, NULL, 4, false, 'u32', '', ''),
	(6, '2027-01-01 06:50:58.620175+00', 2, false, 'u34', '', ''),
	(228, NULL, 4, false, 'u36', '', ''),
	(228, NULL, 4, false, 'u37', '', ''),
	(228, NULL, 4, false, 'u39', '', ''),
	(288, NULL, 1, false, 'u5', '', '1,'),
	(330, NULL, 3, false, 'u5', '', '36.63'),
	(6, NULL, 2, false, 'u6', '', ''),
	(228, NULL, 4, false, 'u6', '', ''),
	(288, NULL, 1, false, 'u7', '', '1,1'),
	(330, NULL, 3, false, 'u7', '', ''),
	(288, NULL, 1, false, 'u8', '', '1,1'),
	(330, NULL, 3, false, 'u8', '', '45.77'),
	(6, NULL, 2, false, 'u9', '', ''),
	(330, NULL, 3, false, 'u9', '', ''),
	(288, NULL, 1, false, 'u26', '', ',1'),
	(330, NULL, 3, false, 'u36', '', '34.61'),
	(6, NULL, 2, false, 'u37', '', ''),
	(6, NULL, 2, false, 'u22', '', ''),
	(330, '2027-01-01 06:47:30.493028+00', 3, false, 'u1', '', '15.17'),
	(6, '2027-01-01 06:47:56.498014+00', 2, false, 'u7', '', '1'),
	(6, NULL, 2, false, 'u20', '', ''),
	(330, NULL, 3, false, 'u23', '', '108.46'),
	(6, '2027-01-01 06:53:24.68808+00', 2, false, 'u26', '', ''),
	(330, '2027-01-01 06:54:30.685729+00', 3, false, 'u37', '', '4.56');
INSERT INTO public.events VALUES
	('2027-01-01 06:40:30.326049+00', 15, 4.99, false, 'u34', '0', '$exposure:revenue'),
	('2027-01-01 06:39:21.329497+00', 20, 8.49, false, 'u24', '7', 'buy'),
	('2027-01-01 06:41:30.330433+00', 22, 35.28, false, 'u24', '13', 'view'),
	('2027-01-01 06:41:30.330714+00', 23, 4.41, false, 'u21', '24', '$exposure:revenue'),
	('2027-01-01 06:40:24.331084+00', 24, 31.84, false, 'u14', '16', 'buy'),
	('2027-01-01 06:41:11.331311+00', 25, 0.56, false, 'u23', '28', 'buy'),
	('2027-01-01 06:39:42.336+00', 26, 34.54, false, 'u10', '16', 'buy'),
	('2027-01-01 06:41:30.336562+00', 27, 6.13, false, 'u24', '21', 'view'),
	('2027-01-01 06:41:30.337013+00', 28, 37.01, false, 'u7', '11', 'view'),
	('2027-01-01 06:41:23.337771+00', 30, 18.75, false, 'u12', '26', 'buy'),
	('2027-01-01 06:40:58.33805+00', 31, 37.35, false, 'u16', '25', 'buy'),
	('2027-01-01 06:41:15.33829+00', 32, 3.72, false, 'u18', '11', 'buy'),
	('2027-01-01 06:40:54.344315+00', 41, 17.12, false, 'u23', '18', 'buy'),
	('2027-01-01 06:41:49.34532+00', 43, 10.7, false, 'u4', '12', 'buy'),
	('2027-01-01 06:40:14.346441+00', 46, 12.79, false, 'u13', '10', 'buy'),
	('2027-01-01 06:42:30.349655+00', 51, 24.93, false, 'u11', '6', 'buy'),
	('2027-01-01 06:42:30.349957+00', 52, 39.11, false, 'u30', '24', '$exposure:stopped'),
	('2027-01-01 06:41:16.350305+00', 53, 19.89, false, 'u9', '13', 'buy'),
	('2027-01-01 06:40:12.350527+00', 54, 28.23, false, 'u27', '0', 'view'),
	('2027-01-01 06:42:30.350715+00', 55, 26.43, false, 'u12', '8', 'buy'),
	('2027-01-01 06:38:54.351253+00', 56, 3.29, false, 'u11', '11', 'view'),
	('2027-01-01 06:40:56.389844+00', 61, 33.42, false, 'u7', '28', 'buy'),
	('2027-01-01 06:42:30.39164+00', 62, 27.11, false, 'u10', '28', '$exposure:plain'),
	('2027-01-01 06:42:18.39294+00', 64, 34.4, false, 'u19', '0', 'buy'),
	('2027-01-01 06:43:30.393926+00', 67, 15.84, false, 'u34', '27', 'buy'),
	('2027-01-01 06:43:30.394316+00', 68, 29.3, false, 'u2', '7', 'buy'),
	('2027-01-01 06:43:18.395131+00', 69, 5.24, false, 'u21', '5', 'buy'),
	('2027-01-01 06:40:02.395744+00', 71, 19.2, false, 'u10', '17', 'buy'),
	('2027-01-01 06:40:06.397454+00', 74, 13.74, false, 'u25', '16', 'buy'),
	('2027-01-01 06:40:08.398321+00', 76, 11.89, false, 'u23', '5', '$exposure:revenue'),
	('2027-01-01 06:42:50.398962+00', 78, 33.58, false, 'u26', '4', '$exposure:stopped'),
	('2027-01-01 06:43:18.399223+00', 79, 36.97, false, 'u7', '5', '$exposure:revenue'),
	('2027-01-01 06:43:30.40435+00', 82, 10.2, false, 'u26', '25', '$exposure:revenue'),
	('2027-01-01 06:44:15.407172+00', 85, 32.29, false, 'u19', '13', 'buy'),
	('2027-01-01 06:42:46.407445+00', 86, 15.7, false, 'u30', '13', 'buy'),
	('2027-01-01 06:40:48.407775+00', 87, 17.63, false, 'u34', '28', 'buy'),
	('2027-01-01 06:43:09.408383+00', 89, 20.3, false, 'u10', '12', '$exposure:revenue'),
	('2027-01-01 06:44:30.408669+00', 90, 17.85, false, 'u26', '21', 'view'),
	('2027-01-01 06:45:30.410594+00', 95, 27.99, false, 'u38', '29', 'buy'),
	('2027-01-01 06:45:30.412053+00', 99, 38.86, false, 'u23', '27', '$exposure:triggered'),
	('2027-01-01 06:45:30.412579+00', 101, 22.57, false, 'u16', '16', '$exposure:triggered'),
	('2027-01-01 06:44:28.412828+00', 102, 39.87, false, 'u10', '10', 'buy'),
	('2027-01-01 06:45:30.413171+00', 103, 13.73, false, 'u9', '19', '$exposure:plain'),
	('2027-01-01 06:46:30.413614+00', 105, 31.12, false, 'u31', '29', 'buy'),
	('2027-01-01 06:45:40.414399+00', 107, 10.65, false, 'u34', '7', 'view'),
	('2027-01-01 06:45:54.41462+00', 108, 12.16, false, 'u11', '29', 'buy'),
	('2027-01-01 06:46:30.414811+00', 109, 23.84, false, 'u35', '24', 'buy'),
	('2027-01-01 06:46:30.416343+00', 111, 32.05, false, 'u2', '12', 'buy'),
	('2027-01-01 06:46:30.416945+00', 113, 33.44, false, 'u1', '10', 'view'),
	('2027-01-01 06:42:56.417694+00', 115, 6.93, false, 'u35', '10', 'view'),
	('2027-01-01 06:45:16.418383+00', 117, 8.53, false, 'u15', '19', 'view'),
	('2027-01-01 06:46:30.418571+00', 118, 3.74, false, 'u2', '4', '$exposure:plain'),
	('2027-01-01 06:44:26.41904+00', 120, 0.8, false, 'u13', '8', 'buy'),
	('2027-01-01 06:46:06.419228+00', 121, 5.11, false, 'u19', '14', 'buy'),
	('2027-01-01 06:45:35.419391+00', 122, 37.77, false, 'u5', '7', '$exposure:revenue'),
	('2027-01-01 06:44:58.420254+00', 125, 38.27, false, 'u0', '29', 'buy'),
	('2027-01-01 06:47:30.421226+00', 127, 3.62, false, 'u27', '1', 'buy'),
	('2027-01-01 06:45:55.42753+00', 130, 20.93, false, 'u22', '28', 'buy'),
	('2027-01-01 06:44:48.427859+00', 131, 4.2, false, 'u34', '4', 'buy'),
	('2027-01-01 06:45:35.428088+00', 132, 23.19, false, 'u23', '3', 'buy'),
	('2027-01-01 06:44:44.428927+00', 134, 1.65, false, 'u37', '25', '$exposure:stopped'),
	('2027-01-01 06:44:20.430093+00', 137, 32.89, false, 'u4', '18', 'buy'),
	('2027-01-01 06:47:11.432868+00', 139, 12.5, false, 'u11', '3', 'view'),
	('2027-01-01 06:47:30.433172+00', 140, 25.65, false, 'u35', '27', 'buy'),
	('2027-01-01 06:46:17.433426+00', 141, 2.04, false, 'u22', '2', '$exposure:revenue'),
	('2027-01-01 06:45:18.434288+00', 144, 36.13, false, 'u13', '1', 'buy'),
	('2027-01-01 06:47:30.434565+00', 145, 10.67, false, 'u1', '26', 'buy'),
	('2027-01-01 06:47:25.475711+00', 149, 30.27, false, 'u6', '5', 'view'),
	('2027-01-01 06:47:30.477302+00', 150, 26.73, false, 'u37', '16', '$exposure:stopped'),
	('2027-01-01 06:47:30.477828+00', 151, 34.07, false, 'u6', '6', '$exposure:revenue'),
	('2027-01-01 06:46:54.478202+00', 152, 16.94, false, 'u15', '8', 'view'),
	('2027-01-01 06:46:26.478535+00', 153, 14.64, false, 'u15', '1', 'view'),
	('2027-01-01 06:45:40.478801+00', 154, 2.92, false, 'u35', '6', 'view'),
	('2027-01-01 06:44:04.480361+00', 157, 22, false, 'u22', '8', 'view'),
	('2027-01-01 06:45:58.488331+00', 160, 34.34, false, 'u17', '11', 'view'),
	('2027-01-01 06:47:30.488951+00', 161, 13.33, false, 'u25', '15', '$exposure:stopped'),
	('2027-01-01 06:47:30.490992+00', 165, 12.82, false, 'u18', '9', '$exposure:revenue'),
	('2027-01-01 06:47:30.491568+00', 166, 30.56, false, 'u31', '10', 'view'),
	('2027-01-01 06:44:12.491827+00', 167, 20.94, false, 'u33', '16', 'view'),
	('2027-01-01 06:47:30.492439+00', 169, 10.17, false, 'u1', '16', '$exposure:triggered'),
	('2027-01-01 06:47:30.493028+00', 170, NULL, false, 'u1', '$exposure:revenue', '$exposure:revenue'),
	('2027-01-01 06:44:36.493279+00', 171, 11.97, false, 'u4', '11', 'view'),
	('2027-01-01 06:45:38.493576+00', 172, 0.93, false, 'u35', '15', '$exposure:triggered'),
	('2027-01-01 06:45:35.494174+00', 173, 38.64, false, 'u22', '21', 'buy'),
	('2027-01-01 06:47:30.49456+00', 174, 26.52, false, 'u0', '12', '$exposure:revenue'),
	('2027-01-01 06:47:16.494901+00', 175, 32.84, false, 'u33', '22', 'view'),
	('2027-01-01 06:48:30.495481+00', 176, 20.14, false, 'u28', '23', 'buy'),
	('2027-01-01 06:49:30.496867+00', 179, 24.4, false, 'u10', '7', 'view'),
	('2027-01-01 06:47:56.498014+00', 181, 19.31, false, 'u7', '27', 'view'),
	('2027-01-01 06:47:43.498431+00', 182, 13.1, false, 'u39', '15', 'buy'),
	('2027-01-01 06:46:34.498763+00', 183, 29.15, false, 'u7', '6', 'buy'),
	('2027-01-01 06:49:30.499174+00', 184, 1.8, false, 'u8', '14', 'buy'),
	('2027-01-01 06:49:30.499875+00', 186, 25.32, false, 'u22', '23', '$exposure:plain'),
	('2027-01-01 06:46:08.502399+00', 189, 6.62, false, 'u22', '12', 'buy'),
	('2027-01-01 06:49:30.502834+00', 190, 33.44, false, 'u2', '25', 'buy'),
	('2027-01-01 06:49:21.528821+00', 192, 0.42, false, 'u23', '29', 'view'),
	('2027-01-01 06:47:08.52997+00', 193, 32.43, false, 'u32', '20', 'buy'),
	('2027-01-01 06:48:32.530366+00', 194, 26.86, false, 'u8', '4', '$exposure:stopped'),
	('2027-01-01 06:49:48.5307+00', 195, 10.09, false, 'u38', '23', 'view'),
	('2027-01-01 06:46:50.530933+00', 196, 8.36, false, 'u24', '1', '$exposure:revenue'),
	('2027-01-01 06:49:46.534668+00', 197, 31.62, false, 'u18', '10', '$exposure:revenue'),
	('2027-01-01 06:50:30.536932+00', 200, 29.29, false, 'u21', '27', '$exposure:plain'),
	('2027-01-01 06:48:58.537263+00', 201, 11.72, false, 'u0', '26', '$exposure:stopped'),
	('2027-01-01 06:46:44.537522+00', 202, 17.72, false, 'u3', '17', '$exposure:revenue'),
	('2027-01-01 06:47:36.537787+00', 203, 35.27, false, 'u3', '18', 'buy'),
	('2027-01-01 06:50:21.538191+00', 204, 25.79, false, 'u30', '12', '$exposure:plain'),
	('2027-01-01 06:50:30.538582+00', 205, 6.88, false, 'u34', '20', 'buy'),
	('2027-01-01 06:48:00.53956+00', 208, 31.36, false, 'u7', '24', 'view'),
	('2027-01-01 06:50:30.541217+00', 211, 9.25, false, 'u18', '20', 'view'),
	('2027-01-01 06:50:12.541702+00', 213, 36.63, false, 'u5', '29', 'buy'),
	('2027-01-01 06:49:36.542056+00', 214, 36.99, false, 'u28', '26', 'buy'),
	('2027-01-01 06:49:02.543559+00', 218, 17.96, false, 'u18', '16', 'buy'),
	('2027-01-01 06:51:30.543872+00', 219, 33.19, false, 'u10', '2', '$exposure:triggered'),
	('2027-01-01 06:51:20.544735+00', 220, 32.16, false, 'u6', '14', 'view'),
	('2027-01-01 06:51:30.545007+00', 221, 0.37, false, 'u20', '12', 'buy'),
	('2027-01-01 06:51:06.546128+00', 223, 27.79, false, 'u21', '1', 'view'),
	('2027-01-01 06:50:07.54692+00', 225, 4.36, false, 'u36', '10', 'buy'),
	('2027-01-01 06:49:10.554942+00', 231, 6.03, false, 'u24', '4', 'view'),
	('2027-01-01 06:51:30.555465+00', 232, 28.17, false, 'u38', '0', 'view'),
	('2027-01-01 06:49:12.556244+00', 234, 34.31, false, 'u21', '17', 'buy'),
	('2027-01-01 06:48:00.560508+00', 237, 29.7, false, 'u30', '5', '$exposure:revenue'),
	('2027-01-01 06:50:59.593131+00', 241, 5.69, false, 'u26', '9', 'buy'),
	('2027-01-01 06:51:12.594228+00', 242, 9.51, false, 'u4', '3', 'buy'),
	('2027-01-01 06:50:49.594528+00', 243, 17.66, false, 'u32', '19', '$exposure:revenue'),
	('2027-01-01 06:51:15.594789+00', 244, 20.06, false, 'u14', '27', 'view'),
	('2027-01-01 06:50:20.595124+00', 245, 32.87, false, 'u0', '19', 'buy'),
	('2027-01-01 06:49:18.596906+00', 249, 33.98, false, 'u26', '6', 'buy'),
	('2027-01-01 06:50:54.597328+00', 250, 38.97, false, 'u7', '23', 'buy'),
	('2027-01-01 06:50:32.597627+00', 251, 5.79, false, 'u9', '0', 'view'),
	('2027-01-01 06:50:00.598109+00', 252, 35.76, false, 'u13', '20', 'buy'),
	('2027-01-01 06:51:30.59934+00', 255, 32.07, false, 'u3', '13', 'buy'),
	('2027-01-01 06:50:12.600038+00', 257, 12.77, false, 'u26', '7', 'buy'),
	('2027-01-01 06:50:58.601179+00', 260, 26.85, false, 'u8', '25', 'buy'),
	('2027-01-01 06:50:27.601525+00', 261, 10.73, false, 'u14', '13', '$exposure:revenue'),
	('2027-01-01 06:49:31.601773+00', 262, 36.92, false, 'u20', '23', 'buy'),
	('2027-01-01 06:51:30.604085+00', 265, NULL, false, 'u13', '$exposure:triggered', '$exposure:triggered'),
	('2027-01-01 06:49:53.60512+00', 268, 2.12, false, 'u27', '22', 'buy'),
	('2027-01-01 06:50:45.605379+00', 269, 21.21, false, 'u13', '9', 'buy'),
	('2027-01-01 06:50:32.605809+00', 270, 31.03, false, 'u32', '27', 'buy'),
	('2027-01-01 06:49:12.606187+00', 271, 19.69, false, 'u9', '17', 'buy'),
	('2027-01-01 06:48:02.606482+00', 272, 13.99, false, 'u39', '17', 'buy'),
	('2027-01-01 06:51:30.607766+00', 275, 0.91, false, 'u20', '4', 'buy'),
	('2027-01-01 06:51:30.609469+00', 279, 14.29, false, 'u26', '3', '$exposure:plain'),
	('2027-01-01 06:51:30.609768+00', 280, 36.42, false, 'u24', '22', 'view'),
	('2027-01-01 06:51:30.610037+00', 281, 9.18, false, 'u15', '29', 'buy'),
	('2027-01-01 06:51:03.610468+00', 282, 30.74, false, 'u12', '16', 'buy'),
	('2027-01-01 06:51:30.61117+00', 284, 10.45, false, 'u9', '18', '$exposure:stopped'),
	('2027-01-01 06:49:14.611463+00', 285, 4.45, false, 'u8', '26', 'buy'),
	('2027-01-01 06:51:30.618788+00', 289, NULL, false, 'u1', '$forced:plain', '$forced:plain'),
	('2027-01-01 06:49:50.619061+00', 290, 17.37, false, 'u1', '29', 'view'),
	('2027-01-01 06:50:43.619409+00', 291, 27.36, false, 'u34', '21', 'buy'),
	('2027-01-01 06:50:00.619581+00', 292, 30.14, false, 'u0', '28', 'buy'),
	('2027-01-01 06:51:30.61975+00', 293, 26.22, false, 'u30', '7', '$exposure:triggered'),
	('2027-01-01 06:51:30.619924+00', 294, 29.8, false, 'u25', '4', 'buy'),
	('2027-01-01 06:50:58.620175+00', 295, 16.51, false, 'u34', '29', 'view'),
	('2027-01-01 06:50:50.620634+00', 297, 5.36, false, 'u1', '19', '$exposure:plain'),
	('2027-01-01 06:49:04.620863+00', 298, 36.43, false, 'u28', '19', 'view'),
	('2027-01-01 06:50:22.621094+00', 299, 8.29, false, 'u10', '19', 'view'),
	('2027-01-01 06:50:32.621238+00', 300, 12.67, false, 'u8', '7', 'buy'),
	('2027-01-01 06:49:43.621453+00', 301, 26.53, false, 'u10', '15', 'buy'),
	('2027-01-01 06:50:18.62161+00', 302, 27.58, false, 'u0', '2', 'buy'),
	('2027-01-01 06:49:32.621756+00', 303, 7.17, false, 'u36', '19', 'buy'),
	('2027-01-01 06:51:30.622744+00', 306, 14.12, false, 'u38', '8', 'buy'),
	('2027-01-01 06:51:30.623604+00', 309, 31.09, false, 'u25', '3', 'buy'),
	('2027-01-01 06:50:51.623895+00', 310, 33.26, false, 'u24', '8', 'view'),
	('2027-01-01 06:48:44.624845+00', 313, 19.73, false, 'u12', '3', 'buy'),
	('2027-01-01 06:50:49.625197+00', 314, 20.9, false, 'u28', '20', 'view'),
	('2027-01-01 06:51:30.62545+00', 315, 3.48, false, 'u8', '22', 'view'),
	('2027-01-01 06:47:38.626596+00', 317, 21.14, false, 'u22', '20', 'buy'),
	('2027-01-01 06:52:30.626856+00', 318, 33.69, false, 'u14', '11', 'view'),
	('2027-01-01 06:52:30.627599+00', 321, 6.82, false, 'u39', '22', 'buy'),
	('2027-01-01 06:48:58.628041+00', 323, 7.13, false, 'u27', '9', 'view'),
	('2027-01-01 06:49:08.628209+00', 324, 12.46, false, 'u21', '26', 'view'),
	('2027-01-01 06:53:06.629062+00', 326, 32.79, false, 'u17', '20', '$exposure:plain'),
	('2027-01-01 06:54:30.630201+00', 328, NULL, false, 'u3', '$exposure:revenue', '$exposure:revenue'),
	('2027-01-01 06:53:14.660459+00', 331, 37.2, false, 'u21', '22', 'buy'),
	('2027-01-01 06:54:30.661658+00', 332, 35.53, false, 'u24', '29', 'buy'),
	('2027-01-01 06:53:22.681816+00', 334, 8.4, false, 'u4', '19', 'buy'),
	('2027-01-01 06:54:30.683274+00', 335, 26.71, false, 'u5', '3', '$exposure:triggered'),
	('2027-01-01 06:54:30.683574+00', 336, 4.56, false, 'u37', '11', 'buy'),
	('2027-01-01 06:53:17.683965+00', 337, 20.81, false, 'u36', '20', '$exposure:plain'),
	('2027-01-01 06:53:17.684326+00', 338, 24.17, false, 'u14', '8', 'view'),
	('2027-01-01 06:53:46.685096+00', 340, 34.11, false, 'u38', '14', '$exposure:triggered'),
	('2027-01-01 06:54:30.685729+00', 341, NULL, false, 'u37', '$exposure:revenue', '$exposure:revenue'),
	('2027-01-01 06:54:30.685997+00', 342, 1.53, false, 'u20', '16', '$exposure:plain'),
	('2027-01-01 06:53:50.686463+00', 343, 7.59, false, 'u30', '8', '$exposure:stopped'),
	('2027-01-01 06:54:30.686959+00', 344, NULL, false, 'u20', '$exposure:triggered', '$exposure:triggered'),
	('2027-01-01 06:54:16.687568+00', 346, 19.8, false, 'u3', '14', 'buy'),
	('2027-01-01 06:53:39.68782+00', 347, 31.17, false, 'u13', '14', 'view'),
	('2027-01-01 06:53:24.68808+00', 348, 6.45, false, 'u26', '27', 'view'),
	('2027-01-01 06:54:13.689027+00', 350, 4.5, false, 'u1', '15', 'buy'),
	('2027-01-01 06:52:36.690678+00', 352, 23.08, false, 'u36', '12', 'buy'),
	('2027-01-01 06:54:30.69107+00', 353, NULL, false, 'u6', '$exposure:triggered', '$exposure:triggered'),
	('2027-01-01 06:53:19.691329+00', 354, 25.68, false, 'u28', '10', 'buy'),
	('2027-01-01 06:53:18.6983+00', 355, 35.47, false, 'u26', '28', 'view'),
	('2027-01-01 06:53:46.698908+00', 356, 33.56, false, 'u5', '4', '$exposure:triggered'),
	('2027-01-01 06:53:37.699697+00', 358, 15.45, false, 'u28', '1', 'view'),
	('2027-01-01 06:53:30.699938+00', 359, 25.67, false, 'u9', '4', 'buy'),
	('2027-01-01 06:55:30.700371+00', 360, 9.99, false, 'u33', '10', '$exposure:revenue'),
	('2027-01-01 06:55:30.704342+00', 362, NULL, false, 'u26', '$exposure:triggered', '$exposure:triggered'),
	('2027-01-01 06:53:42.704647+00', 363, 26.86, false, 'u18', '4', 'buy'),
	('2027-01-01 06:55:30.70504+00', 364, 8.62, false, 'u18', '25', 'view'),
	('2027-01-01 06:55:30.706306+00', 366, 20.66, false, 'u18', '21', 'buy'),
	('2027-01-01 06:55:30.707155+00', 368, 2.5, false, 'late0', '1', 'buy'),
	('2027-01-01 06:55:30.707934+00', 370, 2.5, false, 'late1', '1', 'buy'),
	('2027-01-01 06:55:30.708535+00', 372, 2.5, false, 'late2', '1', 'buy'),
	('2027-01-01 06:55:30.709225+00', 374, 2.5, false, 'late3', '1', 'buy');
INSERT INTO public.experiments OVERRIDING SYSTEM VALUE VALUES
	(4, 'stopped', '{"key":"stopped","state":"stopped","metric":"buy","direction":"higher","window":"5m","type":"conversion","arms":[{"key":"a","prior":{"a":1,"b":1}},{"key":"b","prior":{"a":1,"b":1}}],"goal":"learn"}', '{"key":"stopped","state":"running","metric":"buy","direction":"higher","window":"5m","type":"conversion","arms":[{"key":"a","prior":{"a":1,"b":1}},{"key":"b","prior":{"a":1,"b":1}}],"goal":"learn"}', 3, 8620598806760524463, NULL, '2027-01-01 06:39:30.314336+00', '2027-01-01 06:39:30.314336+00', '2027-01-01 06:51:30.547381+00', '{}', 11, 226, 228),
	(2, 'triggered', '{"key":"triggered","state":"running","metric":"buy","direction":"higher","window":"10m","trigger":"view","type":"conversion","arms":[{"key":"a","prior":{"a":1,"b":1}},{"key":"b","prior":{"a":1,"b":1}}],"goal":"learn"}', '{"key":"triggered","state":"running","metric":"buy","direction":"higher","window":"10m","trigger":"view","type":"conversion","arms":[{"key":"a","prior":{"a":1,"b":1}},{"key":"b","prior":{"a":1,"b":1}}],"goal":"learn"}', 1, 6473435216647500928, NULL, '2027-01-01 06:39:30.30508+00', '2027-01-01 06:39:30.30508+00', NULL, '{}', 5, NULL, 6),
	(1, 'plain', '{"key":"plain","state":"running","metric":"buy","direction":"higher","secondary_metrics":[{"metric":"view","type":"conversion","direction":"higher"}],"type":"conversion","arms":[{"key":"a","prior":{"a":1,"b":1}},{"key":"b","prior":{"a":1,"b":1}}],"goal":"learn","testers":{"u1":"b"}}', '{"key":"plain","state":"running","metric":"buy","direction":"higher","type":"conversion","arms":[{"key":"a","prior":{"a":1,"b":1}},{"key":"b","prior":{"a":1,"b":1}}],"goal":"learn"}', 4, 1055031444627681652, NULL, '2027-01-01 06:39:30.289613+00', '2027-01-01 06:39:30.289613+00', NULL, '{}', 2, NULL, 288),
	(3, 'revenue', '{"key":"revenue","state":"running","metric":"buy","direction":"higher","cap":50,"missing":"exclude","type":"value","arms":[{"key":"a"},{"key":"b"}],"goal":"learn"}', '{"key":"revenue","state":"running","metric":"buy","direction":"higher","cap":50,"missing":"exclude","type":"value","arms":[{"key":"a"},{"key":"b"}],"goal":"learn"}', 9, 1984164949701232700, NULL, '2027-01-01 06:39:30.308832+00', '2027-01-01 06:39:30.308832+00', NULL, '{}', 8, NULL, 330);
INSERT INTO public.heartbeat VALUES
	(true, '2027-01-01 06:39:30.698248+00', '00:01:00');
INSERT INTO public.history OVERRIDING SYSTEM VALUE VALUES
	(1, 1, '2027-01-01 06:39:30.289613+00', '{"as_of":"2027-01-01T06:39:30.289613346Z","policy_version":1,"reason":"Created the experiment. The split starts from the arms'' priors and weights, for the goal learn.","alpha":0.5,"units":0,"arms":[{"key":"a","share":0.5,"units":0,"posterior":{"a":1,"b":1,"mean":0.5,"sd":0.28867513459481287,"interval":[0.024999999399975582,0.9749999993999757]}},{"key":"b","share":0.5,"units":0,"posterior":{"a":1,"b":1,"mean":0.5,"sd":0.28867513459481287,"interval":[0.024999999399975582,0.9749999993999757]}}]}'),
	(2, 2, '2027-01-01 06:39:30.30508+00', '{"as_of":"2027-01-01T06:39:30.305080918Z","policy_version":1,"reason":"Created the experiment. The split starts from the arms'' priors and weights, for the goal learn.","alpha":0.5,"units":0,"arms":[{"key":"a","share":0.5,"units":0,"posterior":{"a":1,"b":1,"mean":0.5,"sd":0.28867513459481287,"interval":[0.024999999399975582,0.9749999993999757]}},{"key":"b","share":0.5,"units":0,"posterior":{"a":1,"b":1,"mean":0.5,"sd":0.28867513459481287,"interval":[0.024999999399975582,0.9749999993999757]}}]}'),
	(3, 3, '2027-01-01 06:39:30.308832+00', '{"as_of":"2027-01-01T06:39:30.308832246Z","policy_version":1,"reason":"Created the experiment. The split starts from the arms'' priors and weights, for the goal learn.","alpha":0.5,"units":0,"arms":[{"key":"a","share":0.5,"units":0},{"key":"b","share":0.5,"units":0}]}'),
	(4, 4, '2027-01-01 06:39:30.314336+00', '{"as_of":"2027-01-01T06:39:30.314336455Z","policy_version":1,"reason":"Created the experiment. The split starts from the arms'' priors and weights, for the goal learn.","alpha":0.5,"units":0,"arms":[{"key":"a","share":0.5,"units":0,"posterior":{"a":1,"b":1,"mean":0.5,"sd":0.28867513459481287,"interval":[0.024999999399975582,0.9749999993999757]}},{"key":"b","share":0.5,"units":0,"posterior":{"a":1,"b":1,"mean":0.5,"sd":0.28867513459481287,"interval":[0.024999999399975582,0.9749999993999757]}}]}'),
	(1, 5, '2027-01-01 06:47:30.481219+00', '{"as_of":"2027-01-01T06:47:30.481219708Z","policy_version":2,"reason":"Changed secondary_metrics. The split stays as it was.","alpha":0.5,"units":0,"arms":[{"key":"a","share":0.5,"units":0,"posterior":{"a":1,"b":1,"mean":0.5,"sd":0.28867513459481287,"interval":[0.024999999399975582,0.9749999993999757]}},{"key":"b","share":0.5,"units":0,"posterior":{"a":1,"b":1,"mean":0.5,"sd":0.28867513459481287,"interval":[0.024999999399975582,0.9749999993999757]}}]}'),
	(4, 6, '2027-01-01 06:51:30.547381+00', '{"as_of":"2027-01-01T06:51:30.547381328Z","policy_version":2,"reason":"Set state to stopped. The share of b rose from 50.0% to 50.1% and that of a fell from 50.0% to 49.9%, because more units now teach more about b.","alpha":0.5,"units":7,"arms":[{"key":"a","share":0.4987286351582659,"units":4,"observed_rate":0,"posterior":{"a":1.000000000000057,"b":2.999999999999943,"mean":0.25000000000001427,"sd":0.19364916731037454,"interval":[0.008403758573860309,0.7075982251925262]}},{"key":"b","share":0.5012713648417342,"units":3,"observed_rate":0.6666666666666666,"posterior":{"a":2,"b":1.5,"mean":0.5714285714285714,"sd":0.23328473740792172,"interval":[0.11786338676818305,0.95268430964149]}}]}'),
	(1, 7, '2027-01-01 06:51:30.613342+00', '{"as_of":"2027-01-01T06:51:30.61334271Z","policy_version":3,"reason":"Changed testers. The share of b rose from 50.0% to 50.2% and that of a fell from 50.0% to 49.8%, because more units now teach more about b.","alpha":0.5,"units":10,"arms":[{"key":"a","share":0.4981188227977852,"units":7,"observed_rate":0.42857142857142855,"posterior":{"a":2.513888888888876,"b":2.9583333333333455,"mean":0.45939086294416015,"sd":0.19588724451736167,"interval":[0.10897944075784637,0.8373119622889497]}},{"key":"b","share":0.5018811772022148,"units":3,"observed_rate":0.3333333333333333,"posterior":{"a":1.4702380952381076,"b":2.01785714285713,"mean":0.42150170648464524,"sd":0.2330878723708132,"interval":[0.04443757909970306,0.8782058186106201]}}]}');
INSERT INTO public.inbox VALUES
	(367, '2027-01-01 06:39:30.706894+00', 1, '{late0}', NULL, '{1}', NULL, NULL, NULL, '2027-01-01 06:55:30.706829+00', '{0}', '{3}', '{f}'),
	(369, '2027-01-01 06:39:30.707602+00', 1, '{late1}', NULL, '{2}', NULL, NULL, NULL, '2027-01-01 06:55:30.707574+00', '{0}', '{1}', '{f}'),
	(371, '2027-01-01 06:39:30.708303+00', 1, '{late2}', NULL, '{3}', NULL, NULL, NULL, '2027-01-01 06:55:30.708288+00', '{0}', '{1}', '{f}'),
	(373, '2027-01-01 06:39:30.708876+00', 1, '{late3}', NULL, '{1}', NULL, NULL, NULL, '2027-01-01 06:55:30.708838+00', '{0}', '{3}', '{f}'),
	(355, '2027-01-01 06:39:30.698468+00', 1, '{u26}', '{view}', NULL, '{"2027-01-01 06:53:18.6983+00"}', '{35.47}', '{f}', NULL, NULL, NULL, NULL),
	(356, '2027-01-01 06:39:30.69901+00', 1, '{u5}', '{$exposure:triggered}', NULL, '{"2027-01-01 06:53:46.698908+00"}', '{33.56}', '{f}', NULL, NULL, NULL, NULL),
	(358, '2027-01-01 06:39:30.699767+00', 1, '{u28}', '{view}', NULL, '{"2027-01-01 06:53:37.699697+00"}', '{15.45}', '{f}', NULL, NULL, NULL, NULL),
	(359, '2027-01-01 06:39:30.700029+00', 1, '{u9}', '{buy}', NULL, '{"2027-01-01 06:53:30.699938+00"}', '{25.67}', '{f}', NULL, NULL, NULL, NULL),
	(360, '2027-01-01 06:39:30.700458+00', 1, '{u33}', '{$exposure:revenue}', NULL, '{"2027-01-01 06:55:30.700371+00"}', '{9.99}', '{f}', NULL, NULL, NULL, NULL),
	(362, '2027-01-01 06:39:30.704366+00', 1, '{u26}', '{$exposure:triggered}', NULL, '{"2027-01-01 06:55:30.704342+00"}', '{NaN}', '{f}', NULL, NULL, NULL, NULL),
	(363, '2027-01-01 06:39:30.704802+00', 1, '{u18}', '{buy}', NULL, '{"2027-01-01 06:53:42.704647+00"}', '{26.86}', '{f}', NULL, NULL, NULL, NULL),
	(364, '2027-01-01 06:39:30.705176+00', 1, '{u18}', '{view}', NULL, '{"2027-01-01 06:55:30.70504+00"}', '{8.62}', '{f}', NULL, NULL, NULL, NULL),
	(366, '2027-01-01 06:39:30.706493+00', 1, '{u18}', '{buy}', NULL, '{"2027-01-01 06:55:30.706306+00"}', '{20.66}', '{f}', NULL, NULL, NULL, NULL),
	(368, '2027-01-01 06:39:30.707222+00', 1, '{late0}', '{buy}', NULL, '{"2027-01-01 06:55:30.707155+00"}', '{2.5}', '{f}', NULL, NULL, NULL, NULL),
	(370, '2027-01-01 06:39:30.707999+00', 1, '{late1}', '{buy}', NULL, '{"2027-01-01 06:55:30.707934+00"}', '{2.5}', '{f}', NULL, NULL, NULL, NULL),
	(372, '2027-01-01 06:39:30.708576+00', 1, '{late2}', '{buy}', NULL, '{"2027-01-01 06:55:30.708535+00"}', '{2.5}', '{f}', NULL, NULL, NULL, NULL),
	(374, '2027-01-01 06:39:30.709281+00', 1, '{late3}', '{buy}', NULL, '{"2027-01-01 06:55:30.709225+00"}', '{2.5}', '{f}', NULL, NULL, NULL, NULL);
INSERT INTO public.links VALUES
	(49, 'u10', 'u10'),
	(49, 'u38', 'u10'),
	(50, 'u36', 'u36'),
	(50, 'u33', 'u36'),
	(110, 'u19', 'u19'),
	(110, 'u17', 'u19'),
	(0, 'u23', 'u23'),
	(188, 'u35', 'u23'),
	(188, 'u28', 'u23'),
	(286, 'u7', 'u7'),
	(286, 'u13', 'u7');
INSERT INTO public.maturity VALUES
	(true, '2027-01-01 06:54:30.692452+00', 10);
INSERT INTO public.open_windows VALUES
	('2027-01-01 06:55:16.418383+00', 2, 'u15'),
	('2027-01-01 06:55:58.488331+00', 2, 'u19'),
	('2027-01-01 06:57:30.491568+00', 2, 'u31'),
	('2027-01-01 06:59:30.496867+00', 2, 'u10'),
	('2027-01-01 06:57:56.498014+00', 2, 'u7'),
	('2027-01-01 07:00:58.620175+00', 2, 'u34'),
	('2027-01-01 06:55:30.539015+00', 4, 'u1'),
	('2027-01-01 07:01:15.594789+00', 2, 'u14'),
	('2027-01-01 07:03:24.68808+00', 2, 'u26');
INSERT INTO public.policies VALUES
	(1, 1, '{0.5,0.5}', 'Created the experiment. The split starts from the arms'' priors and weights, for the goal learn.', '{"goal":"learn","alpha":0.5,"lambda":200,"horizon":1000,"min_share":0.01,"arms":[{"key":"a","effective_units":0,"posterior":{"a":1,"b":1,"mean":0.5,"sd":0.28867513459481287,"interval":[0.024999999399975582,0.9749999993999757]},"relevance":1},{"key":"b","effective_units":0,"posterior":{"a":1,"b":1,"mean":0.5,"sd":0.28867513459481287,"interval":[0.024999999399975582,0.9749999993999757]},"relevance":1}]}', '2027-01-01 06:39:30.289613+00'),
	(2, 1, '{0.5,0.5}', 'Created the experiment. The split starts from the arms'' priors and weights, for the goal learn.', '{"goal":"learn","alpha":0.5,"lambda":200,"horizon":1000,"min_share":0.01,"arms":[{"key":"a","effective_units":0,"posterior":{"a":1,"b":1,"mean":0.5,"sd":0.28867513459481287,"interval":[0.024999999399975582,0.9749999993999757]},"relevance":1},{"key":"b","effective_units":0,"posterior":{"a":1,"b":1,"mean":0.5,"sd":0.28867513459481287,"interval":[0.024999999399975582,0.9749999993999757]},"relevance":1}]}', '2027-01-01 06:39:30.30508+00'),
	(3, 1, '{0.5,0.5}', 'Created the experiment. The split starts from the arms'' priors and weights, for the goal learn.', '{"goal":"learn","alpha":0.5,"lambda":200,"horizon":1000,"min_share":0.01,"arms":[{"key":"a","effective_units":0,"posterior":null,"relevance":1},{"key":"b","effective_units":0,"posterior":null,"relevance":1}]}', '2027-01-01 06:39:30.308832+00'),
	(4, 1, '{0.5,0.5}', 'Created the experiment. The split starts from the arms'' priors and weights, for the goal learn.', '{"goal":"learn","alpha":0.5,"lambda":200,"horizon":1000,"min_share":0.01,"arms":[{"key":"a","effective_units":0,"posterior":{"a":1,"b":1,"mean":0.5,"sd":0.28867513459481287,"interval":[0.024999999399975582,0.9749999993999757]},"relevance":1},{"key":"b","effective_units":0,"posterior":{"a":1,"b":1,"mean":0.5,"sd":0.28867513459481287,"interval":[0.024999999399975582,0.9749999993999757]},"relevance":1}]}', '2027-01-01 06:39:30.314336+00'),
	(1, 2, '{0.5,0.5}', 'Changed secondary_metrics. The split stays as it was.', '{"goal":"learn","alpha":0.5,"lambda":200,"horizon":1000,"min_share":0.01,"arms":[{"key":"a","effective_units":0,"posterior":{"a":1,"b":1,"mean":0.5,"sd":0.28867513459481287,"interval":[0.024999999399975582,0.9749999993999757]},"relevance":1},{"key":"b","effective_units":0,"posterior":{"a":1,"b":1,"mean":0.5,"sd":0.28867513459481287,"interval":[0.024999999399975582,0.9749999993999757]},"relevance":1}]}', '2027-01-01 06:47:30.481219+00'),
	(4, 2, '{0.4987286351582659,0.5012713648417342}', 'Set state to stopped. The share of b rose from 50.0% to 50.1% and that of a fell from 50.0% to 49.9%, because more units now teach more about b.', '{"goal":"learn","alpha":0.5,"lambda":200,"horizon":1000,"min_share":0.01,"arms":[{"key":"a","effective_units":4,"posterior":{"a":1.000000000000057,"b":2.999999999999943,"mean":0.25000000000001427,"sd":0.19364916731037454,"interval":[0.008403758573860309,0.7075982251925262]},"relevance":1},{"key":"b","effective_units":3,"posterior":{"a":2,"b":1.5,"mean":0.5714285714285714,"sd":0.23328473740792172,"interval":[0.11786338676818305,0.95268430964149]},"relevance":1}]}', '2027-01-01 06:51:30.547381+00'),
	(1, 3, '{0.4981188227977852,0.5018811772022148}', 'Changed testers. The share of b rose from 50.0% to 50.2% and that of a fell from 50.0% to 49.8%, because more units now teach more about b.', '{"goal":"learn","alpha":0.5,"lambda":200,"horizon":1000,"min_share":0.01,"arms":[{"key":"a","effective_units":6.944444444444443,"posterior":{"a":2.513888888888876,"b":2.9583333333333455,"mean":0.45939086294416015,"sd":0.19588724451736167,"interval":[0.10897944075784637,0.8373119622889497]},"relevance":1},{"key":"b","effective_units":2.9761904761904754,"posterior":{"a":1.4702380952381076,"b":2.01785714285713,"mean":0.42150170648464524,"sd":0.2330878723708132,"interval":[0.04443757909970306,0.8782058186106201]},"relevance":1}]}', '2027-01-01 06:51:30.613342+00');
INSERT INTO public.progress VALUES
	(4, NULL, 1, 1, 0, 0, '2027-01-01 06:54:30.669419+00', ''),
	(1, '2027-01-08 06:39:30.289613+00', 1, 1, 1, 0, '2027-01-01 06:54:30.692452+00', ''),
	(3, '2027-01-08 06:39:30.308832+00', 8, 8, 0, 8, '2027-01-01 06:54:30.692452+00', ''),
	(2, '2027-01-01 06:55:30.700646+00', 0, 0, 2, 0, '2027-01-01 06:54:30.692452+00', '');
INSERT INTO public.publications VALUES
	('revenue', 3, '{"key":"revenue","revision":3,"id":3,"salt":"1984164949701232700","epoch":0,"state":"running","version":1,"arms":[{"key":"a","share":0.5},{"key":"b","share":0.5}],"default":0,"traffic_percent":100}'),
	('stopped', 8, '{"key":"stopped","revision":8,"id":4,"salt":"8620598806760524463","epoch":0,"state":"stopped","version":2,"arms":[{"key":"a","share":0.4987286351582659},{"key":"b","share":0.5012713648417342}],"default":0,"traffic_percent":100}'),
	('plain', 9, '{"key":"plain","revision":9,"id":1,"salt":"1055031444627681652","epoch":1,"state":"running","version":3,"arms":[{"key":"a","share":0.4981188227977852},{"key":"b","share":0.5018811772022148}],"default":0,"traffic_percent":100,"testers":{"u1":1}}'),
	('triggered', 10, '{"key":"triggered","revision":10,"id":2,"salt":"6473435216647500928","epoch":2,"state":"running","version":1,"arms":[{"key":"a","share":0.5},{"key":"b","share":0.5}],"default":0,"traffic_percent":100}');
INSERT INTO public.reports VALUES
	(4, '{"experiment":"stopped","type":"conversion","as_of":"2027-01-01T06:54:30.67570439Z","policy_version":2,"units":7,"pending":3,"alpha":0.5,"alpha_reason":"α is 0.5, the cautious start: it takes outcomes from two days to measure how much the gaps between arms move from day to day.","rho":0.40152803041237917,"information":{"expected":4.248518161217524,"realized":0.41859042940340996},"verdict":{"state":"too_early","leader":"b","summary":"Stopped too early to tell: every arm needs 100 units, and b has 3.","units_needed":null},"health":[{"check":"sample_ratio","ok":true,"detail":"Each arm got its share of the units."}],"arms":[{"key":"a","retired":false,"share":0.4987286351582659,"pending":2,"units":4,"conversions":1,"observed_rate":0.25,"observed_mean":null,"adjusted_rate":0.25,"adjusted_mean":null,"effective_units":4,"posterior":{"a":1.5,"b":2.5,"mean":0.375,"sd":0.21650635094610965,"interval":[0.038747617424545806,0.8232639018763802]},"nominal":{"a":2,"b":4,"mean":0.3333333333333333,"sd":0.1781741612749496,"interval":[0.05274495023774871,0.7164179353262718]},"lift":null,"difference":null,"versus_control":null,"probability_best":0.27096471686513285,"expected_loss":0.25222915107048005},{"key":"b","retired":false,"share":0.5012713648417342,"pending":1,"units":3,"conversions":2,"observed_rate":0.6666666666666666,"observed_mean":null,"adjusted_rate":0.6666666666666666,"adjusted_mean":null,"effective_units":3,"posterior":{"a":2,"b":1.5,"mean":0.5714285714285714,"sd":0.23328473740792172,"interval":[0.11786338676818305,0.95268430964149]},"nominal":{"a":3,"b":2,"mean":0.6,"sd":0.2,"interval":[0.19412044837688353,0.9324140128363034]},"lift":{"estimate":0.5238095238095237,"interval":[-0.6188988140801426,5.092858145397913]},"difference":{"estimate":0.1964285714285714,"interval":[-0.42737217052287346,0.8202293133800163]},"versus_control":"undecided","probability_best":0.7290352831348671,"expected_loss":0.05580057964190865}],"secondary_metrics":[],"left_out":{"events":{},"units":{}},"crossovers":0}'),
	(1, '{"experiment":"plain","type":"conversion","as_of":"2027-01-01T06:54:30.694487389Z","policy_version":3,"units":13,"pending":0,"alpha":0.5,"alpha_reason":"α is 0.5, the cautious start: it takes outcomes from two days to measure how much the gaps between arms move from day to day.","rho":0.40152803041237917,"information":{"expected":4.003080458635398,"realized":0.6404955261350709},"verdict":{"state":"too_early","leader":"b","summary":"Too early to tell: every arm needs 100 units, and b has 5.","units_needed":null},"health":[{"check":"sample_ratio","ok":true,"detail":"Each arm got its share of the units."}],"arms":[{"key":"a","retired":false,"share":0.4981188227977852,"pending":0,"units":8,"conversions":5,"observed_rate":0.625,"observed_mean":null,"adjusted_rate":0.644230769230774,"adjusted_mean":null,"effective_units":6.933333333333333,"posterior":{"a":3.23333333333335,"b":2.2333333333333165,"mean":0.5914634146341493,"sd":0.19330326200179682,"interval":[0.20151651283427865,0.9195442777531242]},"nominal":{"a":5.4666666666667,"b":3.466666666666633,"mean":0.6119402985074663,"sd":0.1546166626622912,"interval":[0.2945253433769615,0.882230475716089]},"lift":null,"difference":null,"versus_control":null,"probability_best":0.42632014062494455,"expected_loss":0.14181861609974591},{"key":"b","retired":false,"share":0.5018811772022148,"pending":0,"units":5,"conversions":4,"observed_rate":0.8,"observed_mean":null,"adjusted_rate":0.7692307692307616,"adjusted_mean":null,"effective_units":4.333333333333333,"posterior":{"a":2.66666666666665,"b":1.5000000000000164,"mean":0.6399999999999961,"sd":0.21117184563074928,"interval":[0.19581487708671338,0.9634541258027695]},"nominal":{"a":4.3333333333333,"b":2.000000000000033,"mean":0.6842105263157843,"sd":0.17164967573829834,"interval":[0.3101905292102211,0.9508447046450867]},"lift":{"estimate":0.08206185567009117,"interval":[-0.5804367863436355,1.7906590029486487]},"difference":{"estimate":0.04853658536584682,"interval":[-0.5354855701069188,0.6325587408386124]},"versus_control":"undecided","probability_best":0.5736798593750554,"expected_loss":0.0932820307338991}],"secondary_metrics":[{"metric":"view","type":"conversion","direction":"higher","guardrail":false,"alpha":0.5,"arms":[{"key":"a","units":8,"conversions":4,"observed_rate":0.5,"observed_mean":null,"adjusted_rate":0.46153846153846156,"adjusted_mean":null,"effective_units":6.933333333333333,"posterior":{"a":2.5999999999999996,"b":2.8666666666666663,"mean":0.47560975609756095,"sd":0.19638686678000375,"interval":[0.11875967613385388,0.8490044441978297]},"nominal":{"a":4.199999999999999,"b":4.7333333333333325,"mean":0.4701492537313433,"sd":0.15836060273325783,"interval":[0.17505076695178245,0.777842730710648]},"lift":null,"difference":null,"versus_control":null},{"key":"b","units":5,"conversions":2,"observed_rate":0.4,"observed_mean":null,"adjusted_rate":0.46153846153846156,"adjusted_mean":null,"effective_units":4.333333333333333,"posterior":{"a":2,"b":2.1666666666666665,"mean":0.4800000000000001,"sd":0.21979462554702026,"interval":[0.08844507229748325,0.888986776884676]},"nominal":{"a":3,"b":3.333333333333333,"mean":0.4736842105263158,"sd":0.1843813288803607,"interval":[0.13568182937249432,0.8272024853772988]},"lift":{"estimate":0.009230769230769376,"interval":[-0.7131058495804072,2.5502527467795004]},"difference":{"estimate":0.004390243902439139,"interval":[-0.5968980499213508,0.605678537726229]},"versus_control":"undecided"}]}],"left_out":{"events":{},"units":{}},"crossovers":0}'),
	(2, '{"experiment":"triggered","type":"conversion","as_of":"2027-01-01T06:54:30.696322858Z","policy_version":1,"units":1,"pending":9,"alpha":0.5,"alpha_reason":"α is 0.5, the cautious start: it takes outcomes from two days to measure how much the gaps between arms move from day to day.","rho":0.40152803041237917,"information":{"expected":4.7518102517160345,"realized":0.1177830356563827},"verdict":{"state":"too_early","leader":"b","summary":"Too early to tell: every arm needs 100 units, and a has 0.","units_needed":null},"health":[{"check":"sample_ratio","ok":true,"detail":"Each arm got its share of the units."}],"arms":[{"key":"a","retired":false,"share":0.5,"pending":4,"units":0,"conversions":0,"observed_rate":null,"observed_mean":null,"adjusted_rate":null,"adjusted_mean":null,"effective_units":null,"posterior":{"a":1,"b":1,"mean":0.5,"sd":0.28867513459481287,"interval":[0.024999999399975582,0.9749999993999757]},"nominal":{"a":1,"b":1,"mean":0.5,"sd":0.28867513459481287,"interval":[0.024999999399975582,0.9749999993999757]},"lift":null,"difference":null,"versus_control":null,"probability_best":0.40000000022245147,"expected_loss":0.21428571377409278},{"key":"b","retired":false,"share":0.5,"pending":5,"units":1,"conversions":1,"observed_rate":1,"observed_mean":null,"adjusted_rate":1,"adjusted_mean":null,"effective_units":1,"posterior":{"a":1.5,"b":1,"mean":0.6,"sd":0.26186146828319085,"interval":[0.08549879581220837,0.9832631053916875]},"nominal":{"a":2,"b":1,"mean":0.6666666666666666,"sd":0.23570226039551584,"interval":[0.15811388077135213,0.9874208825483584]},"lift":null,"difference":null,"versus_control":null,"probability_best":0.5999999997775487,"expected_loss":0.1142857137740928}],"secondary_metrics":[],"left_out":{"events":{},"units":{}},"crossovers":0}'),
	(3, '{"experiment":"revenue","type":"value","as_of":"2027-01-01T06:54:30.69757757Z","policy_version":1,"units":25,"pending":0,"alpha":0.12337964152683231,"alpha_reason":"α is 0.12: over 2 days the gaps between arms have moved 2.7 times as much from day to day as chance explains, so intervals are 185% wider than nominal.","rho":6.228444526016081,"information":{"expected":3.9160910296683022,"realized":null},"verdict":{"state":"too_early","leader":"a","summary":"Too early to tell: every arm needs 100 units, and a has 12.","units_needed":null},"health":[{"check":"sample_ratio","ok":true,"detail":"Each arm got its share of the units."}],"arms":[{"key":"a","retired":false,"share":0.5,"pending":0,"units":12,"conversions":null,"observed_rate":null,"observed_mean":35.218333333333334,"adjusted_rate":null,"adjusted_mean":31.193842424241872,"effective_units":9.763313609467456,"posterior":{"a":null,"b":null,"mean":31.193842424241872,"sd":18.00752070679084,"interval":[-4.100249611927424,66.48793446041117]},"nominal":{"a":null,"b":null,"mean":31.193842424241872,"sd":6.325220573944999,"interval":[18.796637905037908,43.59104694344583]},"lift":null,"difference":null,"versus_control":null,"probability_best":0.6554803095329556,"expected_loss":6.154391904756686},{"key":"b","retired":false,"share":0.5,"pending":0,"units":13,"conversions":null,"observed_rate":null,"observed_mean":16.78923076923077,"adjusted_rate":null,"adjusted_mean":20.504145454545963,"effective_units":10.576923076923077,"posterior":{"a":null,"b":null,"mean":20.504145454545963,"sd":19.73187139490181,"interval":[-18.169611827037684,59.17790273612961]},"nominal":{"a":null,"b":null,"mean":20.504145454545963,"sd":6.930906310850615,"interval":[6.91981870505739,34.08847220403454]},"lift":null,"difference":{"estimate":-10.689696969695909,"interval":[-68.09573891259848,46.71634497320666]},"versus_control":"undecided","probability_best":0.3445196904670444,"expected_loss":16.844088874452595}],"secondary_metrics":[],"left_out":{"events":{},"units":{}},"crossovers":0}');
INSERT INTO public.schema_migrations VALUES
	(2, false);
INSERT INTO public.tallies VALUES
	(3, 'entered', -1, 0, 0, 1, 0, 0),
	(3, 'primary', -1, 0, 0, 1, 25, 625),
	(3, 'entered', -1, 0, 1, 1, 0, 0),
	(3, 'primary', -1, 0, 1, 1, 2, 4),
	(3, 'entered', -2, 0, 1, 1, 0, 0),
	(3, 'primary', -2, 0, 1, 1, 2, 4),
	(3, 'entered', -3, 0, 0, 1, 0, 0),
	(3, 'primary', -3, 0, 0, 1, 50, 2500),
	(3, 'entered', -3, 0, 1, 1, 0, 0),
	(3, 'primary', -3, 0, 1, 1, 2, 4),
	(3, 'entered', -4, 0, 1, 1, 0, 0),
	(3, 'primary', -4, 0, 1, 1, 2, 4),
	(1, 'entered', 1, 20819, 0, 4, 0, 0),
	(1, 'secondary:conversion::0:view', 1, 20819, 0, 4, 2, 2),
	(4, 'entered', 1, 20819, 1, 4, 0, 0),
	(4, 'pending', 1, 20819, 1, 1, 0, 0),
	(4, 'primary', 1, 20819, 1, 3, 2, 2),
	(1, 'total:arrived', 0, 0, 0, 95, 0, 0),
	(2, 'total:arrived', 0, 0, 0, 95, 0, 0),
	(1, 'total:attributed', 0, 0, 0, 58, 0, 0),
	(1, 'entered', 1, 20819, 1, 2, 0, 0),
	(1, 'total:events:not_exposed', 0, 0, 0, 11, 0, 0),
	(1, 'secondary:conversion::0:view', 1, 20819, 1, 2, 1, 1),
	(2, 'total:attributed', 0, 0, 0, 71, 0, 0),
	(1, 'secondary:conversion::0:view', 2, 20819, 1, 2, 1, 1),
	(1, 'total:events:before_assignment', 0, 0, 0, 17, 0, 0),
	(1, 'total:events:before_exposure', 0, 0, 0, 4, 0, 0),
	(2, 'total:events:before_assignment', 0, 0, 0, 44, 0, 0),
	(2, 'total:events:not_exposed', 0, 0, 0, 11, 0, 0),
	(2, 'total:units:not_exposed', 0, 0, 0, 14, 0, 0),
	(2, 'entered', 1, 20819, 0, 4, 0, 0),
	(2, 'pending', 1, 20819, 0, 4, 0, 0),
	(3, 'total:crossovers', 0, 0, 0, 1, 0, 0),
	(3, 'total:attributed', 0, 0, 0, 62, 0, 0),
	(3, 'total:live', 0, 0, 0, 18, 0, 0),
	(3, 'total:units:not_exposed', 0, 0, 0, 3, 0, 0),
	(3, 'entered', 1, 20819, 0, 11, 0, 0),
	(4, 'entered', 1, 20819, 0, 6, 0, 0),
	(3, 'primary', 1, 20819, 0, 8, 247.62, 9400.3470),
	(3, 'primary', 1, 20819, 1, 5, 202.26, 9105.797),
	(2, 'total:events:before_exposure', 0, 0, 0, 6, 0, 0),
	(2, 'total:live', 0, 0, 0, 9, 0, 0),
	(1, 'total:live', 0, 0, 0, 13, 0, 0),
	(1, 'total:units:not_exposed', 0, 0, 0, 3, 0, 0),
	(1, 'primary', 1, 20819, 0, 4, 3, 3),
	(1, 'primary', 1, 20819, 1, 2, 2, 2),
	(1, 'entered', 2, 20819, 0, 4, 0, 0),
	(1, 'primary', 2, 20819, 0, 4, 2, 2),
	(1, 'secondary:conversion::0:view', 2, 20819, 0, 4, 2, 2),
	(1, 'entered', 2, 20819, 1, 2, 0, 0),
	(1, 'primary', 2, 20819, 1, 2, 1, 1),
	(2, 'entered', 1, 20819, 1, 5, 0, 0),
	(2, 'pending', 1, 20819, 1, 4, 0, 0),
	(3, 'total:arrived', 0, 0, 0, 95, 0, 0),
	(4, 'total:arrived', 0, 0, 0, 55, 0, 0),
	(3, 'total:events:before_assignment', 0, 0, 0, 29, 0, 0),
	(3, 'total:events:not_exposed', 0, 0, 0, 3, 0, 0),
	(3, 'entered', 1, 20819, 1, 7, 0, 0),
	(3, 'entered', -5, 0, 0, 1, 0, 0),
	(3, 'primary', -5, 0, 0, 1, 50, 2500),
	(3, 'entered', -5, 0, 1, 1, 0, 0),
	(3, 'primary', -5, 0, 1, 1, 2, 4),
	(3, 'entered', -6, 0, 1, 1, 0, 0),
	(3, 'primary', -6, 0, 1, 1, 2, 4),
	(3, 'entered', -7, 0, 0, 1, 0, 0),
	(3, 'primary', -7, 0, 0, 1, 50, 2500),
	(3, 'entered', -7, 0, 1, 1, 0, 0),
	(3, 'primary', -7, 0, 1, 1, 2, 4),
	(3, 'entered', -8, 0, 1, 1, 0, 0),
	(3, 'primary', -8, 0, 1, 1, 2, 4),
	(4, 'total:events:window_open_at_stop', 0, 0, 0, 3, 0, 0),
	(1, 'total:units:tester', 0, 0, 0, 1, 0, 0),
	(1, 'entered', 3, 20819, 1, 1, 0, 0),
	(1, 'primary', 3, 20819, 1, 1, 1, 1),
	(1, 'secondary:conversion::0:view', 3, 20819, 1, 1, 0, 0),
	(2, 'primary', 1, 20819, 1, 1, 1, 1),
	(4, 'total:attributed', 0, 0, 0, 30, 0, 0),
	(4, 'total:events:after_window', 0, 0, 0, 6, 0, 0),
	(4, 'total:events:before_assignment', 0, 0, 0, 19, 0, 0),
	(4, 'total:events:not_exposed', 0, 0, 0, 7, 0, 0),
	(4, 'total:live', 0, 0, 0, 10, 0, 0),
	(4, 'total:units:not_exposed', 0, 0, 0, 7, 0, 0),
	(4, 'total:units:window_open_at_stop', 0, 0, 0, 3, 0, 0),
	(4, 'pending', 1, 20819, 0, 2, 0, 0),
	(4, 'primary', 1, 20819, 0, 4, 1, 1),
	(1, 'total:events:tester', 0, 0, 0, 1, 0, 0),
	(3, 'total:events:before_exposure', 0, 0, 0, 2, 0, 0),
	(4, 'total:events:after_stop', 0, 0, 0, 10, 0, 0);
SELECT pg_catalog.setval('public.api_keys_id_seq', 1, true);
SELECT pg_catalog.setval('public.audit_id_seq', 22, true);
SELECT pg_catalog.setval('public.batches', 374, true);
SELECT pg_catalog.setval('public.experiments_id_seq', 4, true);
SELECT pg_catalog.setval('public.history_id_seq', 7, true);
ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT api_keys_hash_key UNIQUE (hash);
ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT api_keys_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.assignments
    ADD CONSTRAINT assignments_pkey PRIMARY KEY (unit, experiment_id);
ALTER TABLE ONLY public.audit
    ADD CONSTRAINT audit_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.catalog
    ADD CONSTRAINT catalog_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY public.deleted_experiments
    ADD CONSTRAINT deleted_experiments_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.digests
    ADD CONSTRAINT digests_pkey PRIMARY KEY (unit, experiment_id);
ALTER TABLE ONLY public.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (unit, id, from_client);
ALTER TABLE ONLY public.experiments
    ADD CONSTRAINT experiments_key_key UNIQUE (key);
ALTER TABLE ONLY public.experiments
    ADD CONSTRAINT experiments_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.heartbeat
    ADD CONSTRAINT heartbeat_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY public.history
    ADD CONSTRAINT history_pkey PRIMARY KEY (experiment_id, id);
ALTER TABLE ONLY public.imported_points
    ADD CONSTRAINT imported_points_pkey PRIMARY KEY (experiment_id, arm);
ALTER TABLE ONLY public.inbox
    ADD CONSTRAINT inbox_pkey PRIMARY KEY (batch);
ALTER TABLE ONLY public.links
    ADD CONSTRAINT links_pkey PRIMARY KEY (unit);
ALTER TABLE ONLY public.maturity
    ADD CONSTRAINT maturity_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY public.open_windows
    ADD CONSTRAINT open_windows_pkey PRIMARY KEY (closes_at, experiment_id, unit);
ALTER TABLE ONLY public.policies
    ADD CONSTRAINT policies_pkey PRIMARY KEY (experiment_id, version);
ALTER TABLE ONLY public.progress
    ADD CONSTRAINT progress_pkey PRIMARY KEY (experiment_id);
ALTER TABLE ONLY public.publications
    ADD CONSTRAINT publications_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.publications
    ADD CONSTRAINT publications_revision_key UNIQUE (revision);
ALTER TABLE ONLY public.reports
    ADD CONSTRAINT reports_pkey PRIMARY KEY (experiment_id);
ALTER TABLE ONLY public.schema_migrations
    ADD CONSTRAINT schema_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY public.tallies
    ADD CONSTRAINT tallies_pkey PRIMARY KEY (experiment_id, measure, period, day, arm);
CREATE INDEX audit_by_subject ON public.audit USING btree (subject, id);
CREATE INDEX links_by_user ON public.links USING btree (user_id);
CREATE TRIGGER a_deletion_leaves_digests AFTER DELETE ON public.experiments FOR EACH ROW EXECUTE FUNCTION public.note_deletion();
CREATE TRIGGER a_tally_keeps_digests BEFORE UPDATE ON public.maturity FOR EACH ROW WHEN ((new.steps = old.steps)) EXECUTE FUNCTION public.refuse_tally();
CREATE TRIGGER an_edit_voids_digests BEFORE UPDATE OF edits ON public.experiments FOR EACH ROW EXECUTE FUNCTION public.void_digests();
CREATE TRIGGER wanting_a_recount_is_an_edit AFTER UPDATE OF recount_wanted ON public.progress FOR EACH ROW EXECUTE FUNCTION public.count_as_edit();
ALTER TABLE ONLY public.history
    ADD CONSTRAINT history_experiment_id_fkey FOREIGN KEY (experiment_id) REFERENCES public.experiments(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.imported_points
    ADD CONSTRAINT imported_points_experiment_id_fkey FOREIGN KEY (experiment_id) REFERENCES public.experiments(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.policies
    ADD CONSTRAINT policies_experiment_id_fkey FOREIGN KEY (experiment_id) REFERENCES public.experiments(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.progress
    ADD CONSTRAINT progress_experiment_id_fkey FOREIGN KEY (experiment_id) REFERENCES public.experiments(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.reports
    ADD CONSTRAINT reports_experiment_id_fkey FOREIGN KEY (experiment_id) REFERENCES public.experiments(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.sessions
    ADD CONSTRAINT sessions_key_id_fkey FOREIGN KEY (key_id) REFERENCES public.api_keys(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.tallies
    ADD CONSTRAINT tallies_experiment_id_fkey FOREIGN KEY (experiment_id) REFERENCES public.experiments(id) ON DELETE CASCADE;
