-- A dump of schema version 1 in mid-work, with rows in the inbox and windows open. The data is synthetic.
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
    INSERT INTO inbox (batch, size, units, event_names) VALUES (new_batch, cardinality(units), units, names);
    RETURN true;
EXCEPTION WHEN unique_violation THEN
    RETURN false;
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
    experiments integer[]
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='2000', vacuum_truncate='false');
ALTER TABLE ONLY public.inbox ALTER COLUMN units SET STORAGE EXTERNAL;
ALTER TABLE ONLY public.inbox ALTER COLUMN event_names SET STORAGE EXTERNAL;
CREATE TABLE public.links (
    batch bigint NOT NULL,
    unit text NOT NULL COLLATE pg_catalog."C",
    user_id text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.maturity (
    only_row boolean DEFAULT true NOT NULL,
    through timestamp with time zone DEFAULT '1970-01-01 00:00:00+00'::timestamp with time zone NOT NULL,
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
	('2027-01-01 04:31:11.419359+00', 6, 2, 0, 1, false, false, false, 'u24', NULL),
	('2027-01-01 04:31:11.421609+00', 8, 4, 0, 1, false, false, false, 'u15', NULL),
	('2027-01-01 04:31:11.422323+00', 10, 1, 0, 1, true, false, false, 'u0', NULL),
	('2027-01-01 04:31:11.422752+00', 11, 1, 1, 1, true, false, false, 'u13', NULL),
	('2027-01-01 04:32:11.428959+00', 21, 2, 0, 1, true, false, false, 'u9', NULL),
	('2027-01-01 04:32:11.430113+00', 25, 3, 0, 1, false, false, false, 'u14', NULL),
	('2027-01-01 04:32:11.433599+00', 26, 4, 0, 1, true, false, false, 'u13', NULL),
	('2027-01-01 04:32:11.434242+00', 27, 1, 0, 1, false, false, false, 'u3', NULL),
	('2027-01-01 04:32:11.434854+00', 29, 3, 0, 1, false, false, false, 'u19', NULL),
	('2027-01-01 04:32:11.435092+00', 30, 1, 0, 1, false, false, false, 'u4', NULL),
	('2027-01-01 04:32:11.435324+00', 31, 4, 0, 1, false, false, false, 'u8', NULL),
	('2027-01-01 04:32:11.435565+00', 32, 2, 0, 1, false, false, false, 'u19', NULL),
	('2027-01-01 04:33:11.437444+00', 37, 2, 0, 1, true, false, false, 'u8', NULL),
	('2027-01-01 04:31:11.419359+00', 41, 2, 0, 1, false, false, false, 'u6', NULL),
	('2027-01-01 04:33:11.444262+00', 0, 3, 1, -1, false, false, true, 'filed25', 2),
	('2027-01-01 04:33:11.443879+00', 50, 3, 1, 1, false, false, false, 'u8', 25),
	('2027-01-01 04:33:11.460882+00', 53, 3, 0, 1, false, false, false, 'u7', NULL),
	('2027-01-01 04:34:11.462066+00', 55, 1, 1, 1, false, false, false, 'u1', NULL),
	('2027-01-01 04:34:11.465113+00', 62, 1, 1, 1, true, false, false, 'u14', NULL),
	('2027-01-01 04:34:11.466581+00', 66, 3, 1, 1, true, false, false, 'u1', NULL),
	('2027-01-01 04:34:11.470743+00', 71, 2, 1, 1, false, false, false, 'u22', NULL),
	('2027-01-01 04:35:11.472394+00', 72, 1, 0, 1, false, false, false, 'u6', NULL),
	('2027-01-01 04:35:11.474963+00', 79, 3, 1, 1, false, false, false, 'u21', NULL),
	('2027-01-01 04:36:11.475293+00', 80, 4, 1, 1, false, false, false, 'u0', NULL),
	('2027-01-01 04:36:11.476004+00', 82, 4, 0, 1, false, false, false, 'u6', NULL),
	('2027-01-01 04:36:11.477094+00', 84, 4, 0, 1, false, false, false, 'u10', NULL),
	('2027-01-01 04:36:11.477915+00', 86, 4, 0, 1, false, false, false, 'u4', NULL),
	('2027-01-01 04:36:11.478546+00', 88, 3, 0, 1, false, false, false, 'u3', NULL),
	('2027-01-01 04:37:11.480024+00', 92, 2, 1, 1, true, false, false, 'u21', NULL),
	('2027-01-01 04:37:11.483213+00', 102, 1, 1, 1, false, false, false, 'u9', NULL),
	('2027-01-01 04:38:11.486217+00', 115, 4, 1, 1, true, false, false, 'u1', NULL),
	('2027-01-01 04:38:11.492645+00', 120, 2, 1, 1, true, false, false, 'u7', NULL),
	('2027-01-01 04:38:11.493515+00', 122, 2, 1, 1, false, false, false, 'u2', NULL),
	('2027-01-01 04:38:11.494849+00', 124, 3, 1, 1, true, false, false, 'u22', NULL),
	('2027-01-01 04:38:11.500155+00', 0, 3, 1, -2, false, false, true, 'filed75', 2),
	('2027-01-01 04:38:11.499846+00', 130, 3, 0, 1, false, false, false, 'u15', 75),
	('2027-01-01 04:38:11.516354+00', 137, 4, 0, 1, false, false, false, 'u22', NULL),
	('2027-01-01 04:38:11.522883+00', 141, 1, 0, 2, false, false, false, 'u15', NULL),
	('2027-01-01 04:38:11.52317+00', 142, 2, 0, 1, false, false, false, 'u23', NULL),
	('2027-01-01 04:38:11.523415+00', 143, 1, 1, 2, false, false, false, 'u2', NULL),
	('2027-01-01 04:38:11.525329+00', 148, 1, 1, 2, false, false, false, 'u5', NULL),
	('2027-01-01 04:38:11.526078+00', 150, 3, 1, 1, false, false, false, 'u0', NULL),
	('2027-01-01 04:39:11.528649+00', 158, 4, 1, 1, false, false, false, 'u16', NULL),
	('2027-01-01 04:40:11.530425+00', 162, 3, 1, 1, true, false, false, 'u23', NULL),
	('2027-01-01 04:40:11.532663+00', 169, 1, 1, 2, false, false, false, 'u19', NULL),
	('2027-01-01 04:41:11.563411+00', 179, 3, 1, 1, true, false, false, 'u13', NULL),
	('2027-01-01 04:41:11.568237+00', 190, 4, 1, 1, true, false, false, 'u12', NULL),
	('2027-01-01 04:41:11.568658+00', 191, 3, 0, 1, true, false, false, 'u2', NULL),
	('2027-01-01 04:42:11.570044+00', 196, 4, 1, 1, true, false, false, 'u23', NULL),
	('2027-01-01 04:42:11.570485+00', 197, 1, 1, 2, false, false, false, 'u22', NULL),
	('2027-01-01 04:42:11.571657+00', 200, 2, 1, 1, false, false, false, 'u12', NULL),
	('2027-01-01 04:34:11.470743+00', 217, 2, 1, 1, false, false, false, 'u14', NULL),
	('2027-01-01 04:38:11.516354+00', 217, 4, 0, 1, false, false, false, 'u14', NULL),
	('2027-01-01 04:42:11.588942+00', 0, 3, 1, -3, false, false, true, 'filed125', 2),
	('2027-01-01 04:38:11.524137+00', 145, 3, 1, 1, false, false, false, 'u4', 125),
	('2027-01-01 04:42:11.611163+00', 232, 3, 1, 1, false, false, false, 'u16', NULL),
	('2027-01-01 04:42:11.619287+00', 250, 1, 0, 2, false, false, false, 'u16', NULL),
	('2027-01-01 04:42:11.620514+00', 255, 2, 1, 1, true, false, false, 'u11', NULL),
	('2027-01-01 04:33:11.437444+00', 258, 2, 0, 1, true, false, false, 'u4', NULL),
	('2027-01-01 04:42:11.630933+00', 266, 2, 0, 1, true, false, false, 'u0', NULL),
	('2027-01-01 04:42:11.633303+00', 274, 3, 0, 1, false, false, false, 'u11', NULL),
	('2027-01-01 04:42:11.634265+00', 276, 1, 0, 3, false, false, false, 'u12', NULL),
	('2027-01-01 04:42:11.634541+00', 277, 2, 0, 1, false, false, false, 'u1', NULL),
	('2027-01-01 04:42:11.635462+00', 280, 2, 1, 1, true, false, false, 'u16', NULL),
	('2027-01-01 04:43:11.637696+00', 286, 2, 1, 1, true, false, false, 'u3', NULL),
	('2027-01-01 04:45:11.641286+00', 0, 3, 1, -4, false, false, true, 'filed175', 2),
	('2027-01-01 04:33:11.437069+00', 36, 3, 0, 1, false, false, false, 'u5', 175),
	('2027-01-01 04:46:11.70199+00', 331, 1, 1, 3, false, false, false, 'late0', NULL),
	('2027-01-01 04:46:11.702922+00', 333, 2, 0, 1, false, false, false, 'late1', NULL),
	('2027-01-01 04:46:11.703564+00', 335, 3, 0, 1, false, false, false, 'late2', NULL),
	('2027-01-01 04:46:11.704276+00', 337, 1, 0, 3, false, false, false, 'late3', NULL);
INSERT INTO public.audit OVERRIDING SYSTEM VALUE VALUES
	(1, '2027-01-01 04:30:11.387842+00', 'test', 'key.create', 'key:1', '{"id":1,"name":"admin","role":"admin","origins":[],"created_at":"2027-01-01T04:30:11.387842Z","revoked_at":null}'),
	(2, '2027-01-01 04:30:11.390259+00', 'admin (key 1)', 'experiment.create', 'plain', '{"key":"plain","state":"running","metric":"buy","direction":"higher","type":"conversion","arms":[{"key":"a","prior":{"a":1,"b":1}},{"key":"b","prior":{"a":1,"b":1}}],"goal":"learn"}'),
	(3, '2027-01-01 04:30:11.403924+00', 'admin (key 1)', 'experiment.create', 'triggered', '{"key":"triggered","state":"running","metric":"buy","direction":"higher","window":"10m","trigger":"view","type":"conversion","arms":[{"key":"a","prior":{"a":1,"b":1}},{"key":"b","prior":{"a":1,"b":1}}],"goal":"learn"}'),
	(4, '2027-01-01 04:30:11.406284+00', 'admin (key 1)', 'experiment.create', 'revenue', '{"key":"revenue","state":"running","metric":"buy","direction":"higher","cap":50,"missing":"exclude","type":"value","arms":[{"key":"a"},{"key":"b"}],"goal":"learn"}'),
	(5, '2027-01-01 04:30:11.411833+00', 'admin (key 1)', 'experiment.create', 'stopped', '{"key":"stopped","state":"running","metric":"buy","direction":"higher","window":"5m","type":"conversion","arms":[{"key":"a","prior":{"a":1,"b":1}},{"key":"b","prior":{"a":1,"b":1}}],"goal":"learn"}'),
	(6, '2027-01-01 04:32:11.424741+00', 'test', 'unit.erase', '', '{"ids":0,"assignments":0,"events":0}'),
	(7, '2027-01-01 04:32:11.430368+00', 'test', 'unit.erase', '', '{"ids":0,"assignments":0,"events":0}'),
	(8, '2027-01-01 04:33:11.444262+00', 'admin (key 1)', 'experiment.import', 'revenue', '{"rows":2,"units":2,"added":1,"updated":1,"unchanged":0}'),
	(9, '2027-01-01 04:38:11.486646+00', 'test', 'unit.erase', '', '{"ids":1,"assignments":1,"events":2}'),
	(10, '2027-01-01 04:38:11.495382+00', 'test', 'unit.erase', '', '{"ids":1,"assignments":1,"events":2}'),
	(11, '2027-01-01 04:38:11.500155+00', 'admin (key 1)', 'experiment.import', 'revenue', '{"rows":2,"units":2,"added":1,"updated":1,"unchanged":0}'),
	(12, '2027-01-01 04:38:11.517275+00', 'admin (key 1)', 'experiment.change', 'plain', '{"secondary_metrics":{"from":null,"to":[{"metric":"view","type":"conversion","direction":"higher"}]}}'),
	(13, '2027-01-01 04:41:11.559328+00', 'test', 'unit.erase', '', '{"ids":2,"assignments":2,"events":5}'),
	(14, '2027-01-01 04:42:11.574145+00', 'admin (key 1)', 'experiment.change', 'stopped', '{"state":{"from":"running","to":"stopped"}}'),
	(15, '2027-01-01 04:42:11.588942+00', 'admin (key 1)', 'experiment.import', 'revenue', '{"rows":2,"units":2,"added":1,"updated":1,"unchanged":0}'),
	(16, '2027-01-01 04:42:11.622992+00', 'admin (key 1)', 'experiment.change', 'plain', '{"testers":{"from":null,"to":{"u1":"b"}}}'),
	(17, '2027-01-01 04:45:11.641286+00', 'admin (key 1)', 'experiment.import', 'revenue', '{"rows":2,"units":2,"added":1,"updated":1,"unchanged":0}'),
	(18, '2027-01-01 04:46:11.693429+00', 'test', 'unit.erase', '', '{"ids":1,"assignments":2,"events":9}');
INSERT INTO public.catalog VALUES
	(true, 'ec7d891e-676f-4726-a5c5-4029597a6def', 12, 1);
INSERT INTO public.events VALUES
	('2027-01-01 04:31:11.421184+00', 7, 4.99, false, 'u21', '0', '$exposure:revenue'),
	('2027-01-01 04:30:02.422957+00', 12, 8.49, false, 'u15', '7', 'buy'),
	('2027-01-01 04:32:11.423564+00', 14, 35.28, false, 'u15', '13', 'view'),
	('2027-01-01 04:32:11.42389+00', 15, 4.41, false, 'u13', '24', '$exposure:revenue'),
	('2027-01-01 04:31:05.424157+00', 16, 31.84, false, 'u9', '16', 'buy'),
	('2027-01-01 04:31:52.424413+00', 17, 0.56, false, 'u14', '28', 'buy'),
	('2027-01-01 04:30:23.427975+00', 18, 34.54, false, 'u6', '16', 'buy'),
	('2027-01-01 04:32:11.428334+00', 19, 6.13, false, 'u15', '21', 'view'),
	('2027-01-01 04:32:11.428687+00', 20, 37.01, false, 'u4', '11', 'view'),
	('2027-01-01 04:32:04.429209+00', 22, 18.75, false, 'u7', '26', 'buy'),
	('2027-01-01 04:31:39.42949+00', 23, 37.35, false, 'u10', '25', 'buy'),
	('2027-01-01 04:31:35.435789+00', 33, 17.12, false, 'u14', '18', 'buy'),
	('2027-01-01 04:31:32.436139+00', 34, 9.9, false, 'u13', '12', 'buy'),
	('2027-01-01 04:32:30.436645+00', 35, 10.7, false, 'u2', '12', 'buy'),
	('2027-01-01 04:30:55.437707+00', 38, 12.79, false, 'u8', '10', 'buy'),
	('2027-01-01 04:33:11.438393+00', 40, NULL, false, 'u13', '$exposure:plain', '$exposure:plain'),
	('2027-01-01 04:33:11.441254+00', 43, 24.93, false, 'u7', '6', 'buy'),
	('2027-01-01 04:33:11.441699+00', 44, 39.11, false, 'u19', '24', '$exposure:stopped'),
	('2027-01-01 04:31:57.442081+00', 45, 19.89, false, 'u5', '13', 'buy'),
	('2027-01-01 04:30:53.442364+00', 46, 28.23, false, 'u16', '0', 'view'),
	('2027-01-01 04:33:11.442669+00', 47, 26.43, false, 'u7', '8', 'buy'),
	('2027-01-01 04:29:35.442931+00', 48, 3.29, false, 'u7', '11', 'view'),
	('2027-01-01 04:31:37.459353+00', 51, 33.42, false, 'u4', '28', 'buy'),
	('2027-01-01 04:33:11.460442+00', 52, 27.11, false, 'u6', '28', '$exposure:plain'),
	('2027-01-01 04:34:11.462861+00', 57, 15.84, false, 'u21', '27', 'buy'),
	('2027-01-01 04:34:11.463373+00', 58, 29.3, false, 'u1', '7', 'buy'),
	('2027-01-01 04:33:59.463925+00', 59, 5.24, false, 'u13', '5', 'buy'),
	('2027-01-01 04:30:43.464569+00', 61, 19.2, false, 'u6', '17', 'buy'),
	('2027-01-01 04:30:47.465322+00', 63, 13.74, false, 'u16', '16', 'buy'),
	('2027-01-01 04:30:49.466103+00', 65, 11.89, false, 'u14', '5', '$exposure:revenue'),
	('2027-01-01 04:33:31.466903+00', 67, 33.58, false, 'u16', '4', '$exposure:stopped'),
	('2027-01-01 04:33:59.467333+00', 68, 36.97, false, 'u4', '5', '$exposure:revenue'),
	('2027-01-01 04:34:11.470386+00', 70, 10.2, false, 'u16', '25', '$exposure:revenue'),
	('2027-01-01 04:33:27.473477+00', 74, 15.7, false, 'u19', '13', 'buy'),
	('2027-01-01 04:31:29.473911+00', 75, 17.63, false, 'u21', '28', 'buy'),
	('2027-01-01 04:33:50.474386+00', 77, 20.3, false, 'u6', '12', '$exposure:revenue'),
	('2027-01-01 04:35:11.474636+00', 78, 17.85, false, 'u16', '21', 'view'),
	('2027-01-01 04:36:11.476568+00', 83, 27.99, false, 'u24', '29', 'buy'),
	('2027-01-01 04:36:11.478159+00', 87, 38.86, false, 'u14', '27', '$exposure:triggered'),
	('2027-01-01 04:36:11.478746+00', 89, 22.57, false, 'u10', '16', '$exposure:triggered'),
	('2027-01-01 04:35:09.479174+00', 90, 39.87, false, 'u6', '10', 'buy'),
	('2027-01-01 04:36:11.479708+00', 91, 13.73, false, 'u6', '19', '$exposure:plain'),
	('2027-01-01 04:37:11.48026+00', 93, 31.12, false, 'u19', '29', 'buy'),
	('2027-01-01 04:36:21.480987+00', 95, 10.65, false, 'u21', '7', 'view'),
	('2027-01-01 04:36:35.481265+00', 96, 12.16, false, 'u7', '29', 'buy'),
	('2027-01-01 04:37:11.481446+00', 97, 23.84, false, 'u22', '24', 'buy'),
	('2027-01-01 04:37:11.482352+00', 99, 32.05, false, 'u1', '12', 'buy'),
	('2027-01-01 04:37:11.482829+00', 101, 33.44, false, 'u0', '10', 'view'),
	('2027-01-01 04:33:37.483433+00', 103, 6.93, false, 'u22', '10', 'view'),
	('2027-01-01 04:35:57.483991+00', 105, 8.53, false, 'u9', '19', 'view'),
	('2027-01-01 04:37:11.484309+00', 106, 3.74, false, 'u1', '4', '$exposure:plain'),
	('2027-01-01 04:35:07.484769+00', 108, 0.8, false, 'u8', '8', 'buy'),
	('2027-01-01 04:36:16.48511+00', 110, 37.77, false, 'u3', '7', '$exposure:revenue'),
	('2027-01-01 04:35:39.485594+00', 112, 38.27, false, 'u0', '29', 'buy'),
	('2027-01-01 04:35:29.491725+00', 118, 4.2, false, 'u21', '4', 'buy'),
	('2027-01-01 04:36:16.492137+00', 119, 23.19, false, 'u14', '3', 'buy'),
	('2027-01-01 04:35:25.493149+00', 121, 1.65, false, 'u23', '25', '$exposure:stopped'),
	('2027-01-01 04:35:01.494372+00', 123, 32.89, false, 'u3', '18', 'buy'),
	('2027-01-01 04:37:52.497506+00', 125, 12.5, false, 'u7', '3', 'view'),
	('2027-01-01 04:38:11.497799+00', 126, 25.65, false, 'u22', '27', 'buy'),
	('2027-01-01 04:36:58.498198+00', 127, 2.04, false, 'u13', '2', '$exposure:revenue'),
	('2027-01-01 04:35:59.499254+00', 128, 36.13, false, 'u8', '1', 'buy'),
	('2027-01-01 04:38:11.499523+00', 129, 10.67, false, 'u1', '26', 'buy'),
	('2027-01-01 04:38:06.513746+00', 131, 30.27, false, 'u3', '5', 'view'),
	('2027-01-01 04:38:11.514759+00', 132, 26.73, false, 'u23', '16', '$exposure:stopped'),
	('2027-01-01 04:38:11.515054+00', 133, 34.07, false, 'u3', '6', '$exposure:revenue'),
	('2027-01-01 04:37:35.515389+00', 134, 16.94, false, 'u9', '8', 'view'),
	('2027-01-01 04:37:07.515698+00', 135, 14.64, false, 'u9', '1', 'view'),
	('2027-01-01 04:36:21.515939+00', 136, 2.92, false, 'u21', '6', 'view'),
	('2027-01-01 04:34:45.517002+00', 138, 22, false, 'u13', '8', 'view'),
	('2027-01-01 04:38:11.522519+00', 140, 13.33, false, 'u15', '15', '$exposure:stopped'),
	('2027-01-01 04:38:11.524428+00', 146, 30.56, false, 'u19', '10', 'view'),
	('2027-01-01 04:34:53.52485+00', 147, 20.94, false, 'u21', '16', 'view'),
	('2027-01-01 04:38:11.525639+00', 149, 10.17, false, 'u0', '16', '$exposure:triggered'),
	('2027-01-01 04:35:17.52634+00', 151, 11.97, false, 'u3', '11', 'view'),
	('2027-01-01 04:36:19.526666+00', 152, 0.93, false, 'u22', '15', '$exposure:triggered'),
	('2027-01-01 04:36:16.527025+00', 153, 38.64, false, 'u14', '21', 'buy'),
	('2027-01-01 04:38:11.527336+00', 154, 26.52, false, 'u0', '12', '$exposure:revenue'),
	('2027-01-01 04:37:57.527586+00', 155, 32.84, false, 'u21', '22', 'view'),
	('2027-01-01 04:39:11.528254+00', 157, 20.14, false, 'u17', '23', 'buy'),
	('2027-01-01 04:40:11.529781+00', 161, 24.4, false, 'u6', '7', 'view'),
	('2027-01-01 04:38:37.530731+00', 163, 19.31, false, 'u4', '27', 'view'),
	('2027-01-01 04:38:24.531013+00', 164, 13.1, false, 'u24', '15', 'buy'),
	('2027-01-01 04:37:15.531274+00', 165, 29.15, false, 'u4', '6', 'buy'),
	('2027-01-01 04:40:11.531503+00', 166, 1.8, false, 'u5', '14', 'buy'),
	('2027-01-01 04:40:11.532172+00', 168, 25.32, false, 'u14', '23', '$exposure:plain'),
	('2027-01-01 04:40:11.53573+00', 172, 33.44, false, 'u1', '25', 'buy'),
	('2027-01-01 04:40:02.556576+00', 173, 0.42, false, 'u14', '29', 'view'),
	('2027-01-01 04:37:49.55778+00', 174, 32.43, false, 'u20', '20', 'buy'),
	('2027-01-01 04:39:13.558399+00', 175, 26.86, false, 'u5', '4', '$exposure:stopped'),
	('2027-01-01 04:40:29.558742+00', 176, 10.09, false, 'u24', '23', 'view'),
	('2027-01-01 04:37:31.558997+00', 177, 8.36, false, 'u15', '1', '$exposure:revenue'),
	('2027-01-01 04:40:27.562879+00', 178, 31.62, false, 'u11', '10', '$exposure:revenue'),
	('2027-01-01 04:41:11.564832+00', 181, 29.29, false, 'u13', '27', '$exposure:plain'),
	('2027-01-01 04:39:39.565195+00', 182, 11.72, false, 'u0', '26', '$exposure:stopped'),
	('2027-01-01 04:37:25.565448+00', 183, 17.72, false, 'u2', '17', '$exposure:revenue'),
	('2027-01-01 04:38:17.565687+00', 184, 35.27, false, 'u2', '18', 'buy'),
	('2027-01-01 04:41:11.566165+00', 186, 6.88, false, 'u21', '20', 'buy'),
	('2027-01-01 04:38:41.56717+00', 189, 31.36, false, 'u4', '24', 'view'),
	('2027-01-01 04:41:11.56889+00', 192, 9.25, false, 'u11', '20', 'view'),
	('2027-01-01 04:40:53.56941+00', 194, 36.63, false, 'u3', '29', 'buy'),
	('2027-01-01 04:40:17.569668+00', 195, 36.99, false, 'u17', '26', 'buy'),
	('2027-01-01 04:39:43.571066+00', 198, 17.96, false, 'u11', '16', 'buy'),
	('2027-01-01 04:42:11.57135+00', 199, 33.19, false, 'u6', '2', '$exposure:triggered'),
	('2027-01-01 04:42:01.571931+00', 201, 32.16, false, 'u4', '14', 'view'),
	('2027-01-01 04:42:11.572316+00', 202, 0.37, false, 'u12', '12', 'buy'),
	('2027-01-01 04:41:47.573063+00', 204, 27.79, false, 'u13', '1', 'view'),
	('2027-01-01 04:42:01.57335+00', 205, 3.09, false, 'u13', '23', 'buy'),
	('2027-01-01 04:39:51.581843+00', 211, 6.03, false, 'u15', '4', 'view'),
	('2027-01-01 04:42:11.583148+00', 213, 28.17, false, 'u24', '0', 'view'),
	('2027-01-01 04:39:53.58387+00', 215, 34.31, false, 'u13', '17', 'buy'),
	('2027-01-01 04:41:40.604264+00', 219, 5.69, false, 'u16', '9', 'buy'),
	('2027-01-01 04:41:53.605607+00', 220, 9.51, false, 'u2', '3', 'buy'),
	('2027-01-01 04:41:30.606153+00', 221, 17.66, false, 'u20', '19', '$exposure:revenue'),
	('2027-01-01 04:41:56.606591+00', 222, 20.06, false, 'u8', '27', 'view'),
	('2027-01-01 04:41:01.607015+00', 223, 32.87, false, 'u0', '19', 'buy'),
	('2027-01-01 04:39:59.608464+00', 225, 33.98, false, 'u16', '6', 'buy'),
	('2027-01-01 04:41:35.608769+00', 226, 38.97, false, 'u4', '23', 'buy'),
	('2027-01-01 04:41:13.609183+00', 227, 5.79, false, 'u5', '0', 'view'),
	('2027-01-01 04:40:41.609569+00', 228, 35.76, false, 'u8', '20', 'buy'),
	('2027-01-01 04:42:11.610434+00', 230, 32.07, false, 'u2', '13', 'buy'),
	('2027-01-01 04:40:53.610793+00', 231, 12.77, false, 'u16', '7', 'buy'),
	('2027-01-01 04:41:39.611861+00', 234, 26.85, false, 'u5', '25', 'buy'),
	('2027-01-01 04:41:08.612238+00', 235, 10.73, false, 'u8', '13', '$exposure:revenue'),
	('2027-01-01 04:40:12.612509+00', 236, 36.92, false, 'u12', '23', 'buy'),
	('2027-01-01 04:42:11.615444+00', 239, NULL, false, 'u8', '$exposure:triggered', '$exposure:triggered'),
	('2027-01-01 04:40:34.616219+00', 241, 2.12, false, 'u17', '22', 'buy'),
	('2027-01-01 04:41:26.616555+00', 242, 21.21, false, 'u8', '9', 'buy'),
	('2027-01-01 04:41:13.616909+00', 243, 31.03, false, 'u20', '27', 'buy'),
	('2027-01-01 04:38:43.617491+00', 245, 13.99, false, 'u24', '17', 'buy'),
	('2027-01-01 04:42:11.618364+00', 247, 0.91, false, 'u12', '4', 'buy'),
	('2027-01-01 04:42:11.619584+00', 251, 14.29, false, 'u16', '3', '$exposure:plain'),
	('2027-01-01 04:42:11.619869+00', 252, 36.42, false, 'u15', '22', 'view'),
	('2027-01-01 04:42:11.620088+00', 253, 9.18, false, 'u9', '29', 'buy'),
	('2027-01-01 04:41:44.620265+00', 254, 30.74, false, 'u7', '16', 'buy'),
	('2027-01-01 04:42:11.620792+00', 256, 10.45, false, 'u5', '18', '$exposure:stopped'),
	('2027-01-01 04:39:55.621152+00', 257, 4.45, false, 'u5', '26', 'buy'),
	('2027-01-01 04:42:11.628386+00', 259, NULL, false, 'u1', '$forced:plain', '$forced:plain'),
	('2027-01-01 04:41:24.629376+00', 261, 27.36, false, 'u21', '21', 'buy'),
	('2027-01-01 04:40:41.629654+00', 262, 30.14, false, 'u0', '28', 'buy'),
	('2027-01-01 04:41:39.630594+00', 265, 16.51, false, 'u21', '29', 'view'),
	('2027-01-01 04:41:31.631317+00', 267, 5.36, false, 'u1', '19', '$exposure:plain'),
	('2027-01-01 04:39:45.631662+00', 268, 36.43, false, 'u17', '19', 'view'),
	('2027-01-01 04:41:13.632131+00', 270, 12.67, false, 'u5', '7', 'buy'),
	('2027-01-01 04:40:24.632585+00', 271, 26.53, false, 'u6', '15', 'buy'),
	('2027-01-01 04:40:59.632836+00', 272, 27.58, false, 'u0', '2', 'buy'),
	('2027-01-01 04:40:13.633092+00', 273, 7.17, false, 'u22', '19', 'buy'),
	('2027-01-01 04:42:11.633884+00', 275, 14.12, false, 'u24', '8', 'buy'),
	('2027-01-01 04:41:32.635004+00', 279, 33.26, false, 'u15', '8', 'view'),
	('2027-01-01 04:41:30.635898+00', 282, 20.9, false, 'u17', '20', 'view'),
	('2027-01-01 04:42:11.636196+00', 283, 3.48, false, 'u5', '22', 'view'),
	('2027-01-01 04:38:19.637194+00', 284, 21.14, false, 'u14', '20', 'buy'),
	('2027-01-01 04:43:11.637408+00', 285, 33.69, false, 'u9', '11', 'view'),
	('2027-01-01 04:43:11.638287+00', 287, 6.82, false, 'u24', '22', 'buy'),
	('2027-01-01 04:39:39.638758+00', 289, 7.13, false, 'u17', '9', 'view'),
	('2027-01-01 04:39:49.638918+00', 290, 12.46, false, 'u13', '26', 'view'),
	('2027-01-01 04:43:47.639859+00', 292, 32.79, false, 'u10', '20', '$exposure:plain'),
	('2027-01-01 04:45:11.640984+00', 296, NULL, false, 'u1', '$exposure:revenue', '$exposure:revenue'),
	('2027-01-01 04:43:55.657644+00', 297, 37.2, false, 'u13', '22', 'buy'),
	('2027-01-01 04:45:11.658849+00', 298, 35.53, false, 'u15', '29', 'buy'),
	('2027-01-01 04:44:03.681693+00', 299, 8.4, false, 'u3', '19', 'buy'),
	('2027-01-01 04:45:11.682889+00', 300, 26.71, false, 'u3', '3', '$exposure:triggered'),
	('2027-01-01 04:45:11.683385+00', 301, 4.56, false, 'u23', '11', 'buy'),
	('2027-01-01 04:43:58.683882+00', 302, 20.81, false, 'u22', '20', '$exposure:plain'),
	('2027-01-01 04:44:27.685007+00', 304, 34.11, false, 'u24', '14', '$exposure:triggered'),
	('2027-01-01 04:45:11.685526+00', 305, NULL, false, 'u23', '$exposure:revenue', '$exposure:revenue'),
	('2027-01-01 04:45:11.685727+00', 306, 1.53, false, 'u12', '16', '$exposure:plain'),
	('2027-01-01 04:44:57.6865+00', 309, 19.8, false, 'u2', '14', 'buy'),
	('2027-01-01 04:44:20.686744+00', 310, 31.17, false, 'u8', '14', 'view'),
	('2027-01-01 04:44:05.687175+00', 311, 6.45, false, 'u16', '27', 'view'),
	('2027-01-01 04:44:54.688553+00', 314, 4.5, false, 'u0', '15', 'buy'),
	('2027-01-01 04:43:17.690432+00', 316, 23.08, false, 'u23', '12', 'buy'),
	('2027-01-01 04:45:11.691147+00', 317, NULL, false, 'u4', '$exposure:triggered', '$exposure:triggered'),
	('2027-01-01 04:44:00.691384+00', 318, 25.68, false, 'u17', '10', 'buy'),
	('2027-01-01 04:43:59.691801+00', 319, 35.47, false, 'u16', '28', 'view'),
	('2027-01-01 04:44:27.692144+00', 320, 33.56, false, 'u3', '4', '$exposure:triggered'),
	('2027-01-01 04:44:18.692655+00', 322, 15.45, false, 'u17', '1', 'view'),
	('2027-01-01 04:44:11.692877+00', 323, 25.67, false, 'u6', '4', 'buy'),
	('2027-01-01 04:46:11.693218+00', 324, 9.99, false, 'u20', '10', '$exposure:revenue'),
	('2027-01-01 04:46:11.699213+00', 326, NULL, false, 'u16', '$exposure:triggered', '$exposure:triggered'),
	('2027-01-01 04:44:23.699587+00', 327, 26.86, false, 'u11', '4', 'buy'),
	('2027-01-01 04:46:11.700057+00', 328, 8.62, false, 'u11', '25', 'view'),
	('2027-01-01 04:46:11.701444+00', 330, 20.66, false, 'u11', '21', 'buy'),
	('2027-01-01 04:46:11.702521+00', 332, 2.5, false, 'late0', '1', 'buy'),
	('2027-01-01 04:46:11.703266+00', 334, 2.5, false, 'late1', '1', 'buy'),
	('2027-01-01 04:46:11.703991+00', 336, 2.5, false, 'late2', '1', 'buy'),
	('2027-01-01 04:46:11.704587+00', 338, 2.5, false, 'late3', '1', 'buy');
INSERT INTO public.experiments OVERRIDING SYSTEM VALUE VALUES
	(2, 'triggered', '{"key":"triggered","state":"running","metric":"buy","direction":"higher","window":"10m","trigger":"view","type":"conversion","arms":[{"key":"a","prior":{"a":1,"b":1}},{"key":"b","prior":{"a":1,"b":1}}],"goal":"learn"}', '{"key":"triggered","state":"running","metric":"buy","direction":"higher","window":"10m","trigger":"view","type":"conversion","arms":[{"key":"a","prior":{"a":1,"b":1}},{"key":"b","prior":{"a":1,"b":1}}],"goal":"learn"}', 1, 6385606698544055460, NULL, '2027-01-01 04:30:11.403924+00', '2027-01-01 04:30:11.403924+00', NULL, '{}', 2, NULL),
	(3, 'revenue', '{"key":"revenue","state":"running","metric":"buy","direction":"higher","cap":50,"missing":"exclude","type":"value","arms":[{"key":"a"},{"key":"b"}],"goal":"learn"}', '{"key":"revenue","state":"running","metric":"buy","direction":"higher","cap":50,"missing":"exclude","type":"value","arms":[{"key":"a"},{"key":"b"}],"goal":"learn"}', 1, 3921276526345120942, NULL, '2027-01-01 04:30:11.406284+00', '2027-01-01 04:30:11.406284+00', NULL, '{}', 3, NULL),
	(4, 'stopped', '{"key":"stopped","state":"stopped","metric":"buy","direction":"higher","window":"5m","type":"conversion","arms":[{"key":"a","prior":{"a":1,"b":1}},{"key":"b","prior":{"a":1,"b":1}}],"goal":"learn"}', '{"key":"stopped","state":"running","metric":"buy","direction":"higher","window":"5m","type":"conversion","arms":[{"key":"a","prior":{"a":1,"b":1}},{"key":"b","prior":{"a":1,"b":1}}],"goal":"learn"}', 2, 4185196686824418330, NULL, '2027-01-01 04:30:11.411833+00', '2027-01-01 04:30:11.411833+00', '2027-01-01 04:42:11.574145+00', '{}', 4, 207),
	(1, 'plain', '{"key":"plain","state":"running","metric":"buy","direction":"higher","secondary_metrics":[{"metric":"view","type":"conversion","direction":"higher"}],"type":"conversion","arms":[{"key":"a","prior":{"a":1,"b":1}},{"key":"b","prior":{"a":1,"b":1}}],"goal":"learn","testers":{"u1":"b"}}', '{"key":"plain","state":"running","metric":"buy","direction":"higher","type":"conversion","arms":[{"key":"a","prior":{"a":1,"b":1}},{"key":"b","prior":{"a":1,"b":1}}],"goal":"learn"}', 3, 8141751286507053874, NULL, '2027-01-01 04:30:11.390259+00', '2027-01-01 04:30:11.390259+00', NULL, '{}', 1, NULL);
INSERT INTO public.heartbeat VALUES
	(true, '2027-01-01 04:30:11.68105+00', '00:01:00');
INSERT INTO public.history OVERRIDING SYSTEM VALUE VALUES
	(1, 1, '2027-01-01 04:30:11.390259+00', '{"as_of":"2027-01-01T04:30:11.390259443Z","policy_version":1,"reason":"Created the experiment. The split starts from the arms'' priors and weights, for the goal learn.","alpha":0.5,"units":0,"arms":[{"key":"a","share":0.5,"units":0,"posterior":{"a":1,"b":1,"mean":0.5,"sd":0.28867513459481287,"interval":[0.024999999399975582,0.9749999993999757]}},{"key":"b","share":0.5,"units":0,"posterior":{"a":1,"b":1,"mean":0.5,"sd":0.28867513459481287,"interval":[0.024999999399975582,0.9749999993999757]}}]}'),
	(2, 2, '2027-01-01 04:30:11.403924+00', '{"as_of":"2027-01-01T04:30:11.403924556Z","policy_version":1,"reason":"Created the experiment. The split starts from the arms'' priors and weights, for the goal learn.","alpha":0.5,"units":0,"arms":[{"key":"a","share":0.5,"units":0,"posterior":{"a":1,"b":1,"mean":0.5,"sd":0.28867513459481287,"interval":[0.024999999399975582,0.9749999993999757]}},{"key":"b","share":0.5,"units":0,"posterior":{"a":1,"b":1,"mean":0.5,"sd":0.28867513459481287,"interval":[0.024999999399975582,0.9749999993999757]}}]}'),
	(3, 3, '2027-01-01 04:30:11.406284+00', '{"as_of":"2027-01-01T04:30:11.406284808Z","policy_version":1,"reason":"Created the experiment. The split starts from the arms'' priors and weights, for the goal learn.","alpha":0.5,"units":0,"arms":[{"key":"a","share":0.5,"units":0},{"key":"b","share":0.5,"units":0}]}'),
	(4, 4, '2027-01-01 04:30:11.411833+00', '{"as_of":"2027-01-01T04:30:11.411833278Z","policy_version":1,"reason":"Created the experiment. The split starts from the arms'' priors and weights, for the goal learn.","alpha":0.5,"units":0,"arms":[{"key":"a","share":0.5,"units":0,"posterior":{"a":1,"b":1,"mean":0.5,"sd":0.28867513459481287,"interval":[0.024999999399975582,0.9749999993999757]}},{"key":"b","share":0.5,"units":0,"posterior":{"a":1,"b":1,"mean":0.5,"sd":0.28867513459481287,"interval":[0.024999999399975582,0.9749999993999757]}}]}'),
	(1, 5, '2027-01-01 04:38:11.517275+00', '{"as_of":"2027-01-01T04:38:11.517275855Z","policy_version":2,"reason":"Changed secondary_metrics. The split stays as it was.","alpha":0.5,"units":0,"arms":[{"key":"a","share":0.5,"units":0,"posterior":{"a":1,"b":1,"mean":0.5,"sd":0.28867513459481287,"interval":[0.024999999399975582,0.9749999993999757]}},{"key":"b","share":0.5,"units":0,"posterior":{"a":1,"b":1,"mean":0.5,"sd":0.28867513459481287,"interval":[0.024999999399975582,0.9749999993999757]}}]}'),
	(4, 6, '2027-01-01 04:42:11.574145+00', '{"as_of":"2027-01-01T04:42:11.574145961Z","policy_version":2,"reason":"Set state to stopped. The share of b rose from 50.0% to 50.2% and that of a fell from 50.0% to 49.8%, because more units now teach more about b.","alpha":0.5,"units":6,"arms":[{"key":"a","share":0.49832111428079606,"units":5,"observed_rate":0.6,"posterior":{"a":2.5,"b":2,"mean":0.5555555555555556,"sd":0.21188057538790941,"interval":[0.1447113363554465,0.9212944754156402]}},{"key":"b","share":0.501678885719204,"units":1,"observed_rate":0,"posterior":{"a":1.0000000000000249,"b":1.4999999999999751,"mean":0.40000000000000996,"sd":0.26186146828319196,"interval":[0.016736893860617687,0.9145012016521965]}}]}'),
	(1, 7, '2027-01-01 04:42:11.622992+00', '{"as_of":"2027-01-01T04:42:11.622992992Z","policy_version":3,"reason":"Changed testers. The share of a rose from 50.0% to 50.1% and that of b fell from 50.0% to 49.9%, because more units now teach more about a.","alpha":0.5,"units":11,"arms":[{"key":"a","share":0.5013824723486046,"units":4,"observed_rate":0.75,"posterior":{"a":2.3214285714285627,"b":1.6147959183673557,"mean":0.5897602073882026,"sd":0.2213905983014541,"interval":[0.14800564505920802,0.949567555213728]}},{"key":"b","share":0.4986175276513955,"units":7,"observed_rate":0.5714285714285714,"posterior":{"a":3.066964285714295,"b":2.3214285714285623,"mean":0.5691797845898939,"sd":0.19591918365966168,"interval":[0.18172115293898566,0.9091423507301059]}}]}');
INSERT INTO public.inbox VALUES
	(331, '2027-01-01 04:30:11.702074+00', 1, '{late0}', NULL, '{1}'),
	(333, '2027-01-01 04:30:11.702964+00', 1, '{late1}', NULL, '{2}'),
	(335, '2027-01-01 04:30:11.703642+00', 1, '{late2}', NULL, '{3}'),
	(337, '2027-01-01 04:30:11.704345+00', 1, '{late3}', NULL, '{1}'),
	(299, '2027-01-01 04:30:11.682158+00', 1, '{u3}', '{buy}', NULL),
	(300, '2027-01-01 04:30:11.68308+00', 1, '{u3}', '{$exposure:triggered}', NULL),
	(301, '2027-01-01 04:30:11.683536+00', 1, '{u23}', '{buy}', NULL),
	(302, '2027-01-01 04:30:11.684071+00', 1, '{u22}', '{$exposure:plain}', NULL),
	(304, '2027-01-01 04:30:11.685103+00', 1, '{u24}', '{$exposure:triggered}', NULL),
	(305, '2027-01-01 04:30:11.685543+00', 1, '{u23}', '{$exposure:revenue}', NULL),
	(306, '2027-01-01 04:30:11.685838+00', 1, '{u12}', '{$exposure:plain}', NULL),
	(309, '2027-01-01 04:30:11.686585+00', 1, '{u2}', '{buy}', NULL),
	(310, '2027-01-01 04:30:11.686938+00', 1, '{u8}', '{view}', NULL),
	(311, '2027-01-01 04:30:11.687354+00', 1, '{u16}', '{view}', NULL),
	(314, '2027-01-01 04:30:11.688675+00', 1, '{u0}', '{buy}', NULL),
	(316, '2027-01-01 04:30:11.690561+00', 1, '{u23}', '{buy}', NULL),
	(317, '2027-01-01 04:30:11.691179+00', 1, '{u4}', '{$exposure:triggered}', NULL),
	(318, '2027-01-01 04:30:11.691473+00', 1, '{u17}', '{buy}', NULL),
	(319, '2027-01-01 04:30:11.691888+00', 1, '{u16}', '{view}', NULL),
	(320, '2027-01-01 04:30:11.692234+00', 1, '{u3}', '{$exposure:triggered}', NULL),
	(322, '2027-01-01 04:30:11.692735+00', 1, '{u17}', '{view}', NULL),
	(323, '2027-01-01 04:30:11.692948+00', 1, '{u6}', '{buy}', NULL),
	(324, '2027-01-01 04:30:11.693317+00', 1, '{u20}', '{$exposure:revenue}', NULL),
	(326, '2027-01-01 04:30:11.699241+00', 1, '{u16}', '{$exposure:triggered}', NULL),
	(327, '2027-01-01 04:30:11.699725+00', 1, '{u11}', '{buy}', NULL),
	(328, '2027-01-01 04:30:11.700238+00', 1, '{u11}', '{view}', NULL),
	(330, '2027-01-01 04:30:11.701613+00', 1, '{u11}', '{buy}', NULL),
	(332, '2027-01-01 04:30:11.702567+00', 1, '{late0}', '{buy}', NULL),
	(334, '2027-01-01 04:30:11.703307+00', 1, '{late1}', '{buy}', NULL),
	(336, '2027-01-01 04:30:11.704028+00', 1, '{late2}', '{buy}', NULL),
	(338, '2027-01-01 04:30:11.704611+00', 1, '{late3}', '{buy}', NULL);
INSERT INTO public.links VALUES
	(41, 'u6', 'u6'),
	(41, 'u24', 'u6'),
	(0, 'u14', 'u14'),
	(42, 'u22', 'u14'),
	(42, 'u20', 'u14'),
	(170, 'u17', 'u14'),
	(258, 'u4', 'u4'),
	(258, 'u8', 'u4');
INSERT INTO public.maturity VALUES
	(true, '2027-01-01 04:45:11.664019+00');
INSERT INTO public.open_windows VALUES
	('2027-01-01 04:48:11.524428+00', 2, 'u19'),
	('2027-01-01 04:47:57.527586+00', 2, 'u21'),
	('2027-01-01 04:45:57.483991+00', 2, 'u9'),
	('2027-01-01 04:50:11.529781+00', 2, 'u6'),
	('2027-01-01 04:48:37.530731+00', 2, 'u4'),
	('2027-01-01 04:49:39.638758+00', 2, 'u14'),
	('2027-01-01 04:43:11.516354+00', 4, 'u14');
INSERT INTO public.policies VALUES
	(1, 1, '{0.5,0.5}', 'Created the experiment. The split starts from the arms'' priors and weights, for the goal learn.', '{"goal":"learn","alpha":0.5,"lambda":200,"horizon":1000,"min_share":0.01,"arms":[{"key":"a","effective_units":0,"posterior":{"a":1,"b":1,"mean":0.5,"sd":0.28867513459481287,"interval":[0.024999999399975582,0.9749999993999757]},"relevance":1},{"key":"b","effective_units":0,"posterior":{"a":1,"b":1,"mean":0.5,"sd":0.28867513459481287,"interval":[0.024999999399975582,0.9749999993999757]},"relevance":1}]}', '2027-01-01 04:30:11.390259+00'),
	(2, 1, '{0.5,0.5}', 'Created the experiment. The split starts from the arms'' priors and weights, for the goal learn.', '{"goal":"learn","alpha":0.5,"lambda":200,"horizon":1000,"min_share":0.01,"arms":[{"key":"a","effective_units":0,"posterior":{"a":1,"b":1,"mean":0.5,"sd":0.28867513459481287,"interval":[0.024999999399975582,0.9749999993999757]},"relevance":1},{"key":"b","effective_units":0,"posterior":{"a":1,"b":1,"mean":0.5,"sd":0.28867513459481287,"interval":[0.024999999399975582,0.9749999993999757]},"relevance":1}]}', '2027-01-01 04:30:11.403924+00'),
	(3, 1, '{0.5,0.5}', 'Created the experiment. The split starts from the arms'' priors and weights, for the goal learn.', '{"goal":"learn","alpha":0.5,"lambda":200,"horizon":1000,"min_share":0.01,"arms":[{"key":"a","effective_units":0,"posterior":null,"relevance":1},{"key":"b","effective_units":0,"posterior":null,"relevance":1}]}', '2027-01-01 04:30:11.406284+00'),
	(4, 1, '{0.5,0.5}', 'Created the experiment. The split starts from the arms'' priors and weights, for the goal learn.', '{"goal":"learn","alpha":0.5,"lambda":200,"horizon":1000,"min_share":0.01,"arms":[{"key":"a","effective_units":0,"posterior":{"a":1,"b":1,"mean":0.5,"sd":0.28867513459481287,"interval":[0.024999999399975582,0.9749999993999757]},"relevance":1},{"key":"b","effective_units":0,"posterior":{"a":1,"b":1,"mean":0.5,"sd":0.28867513459481287,"interval":[0.024999999399975582,0.9749999993999757]},"relevance":1}]}', '2027-01-01 04:30:11.411833+00'),
	(1, 2, '{0.5,0.5}', 'Changed secondary_metrics. The split stays as it was.', '{"goal":"learn","alpha":0.5,"lambda":200,"horizon":1000,"min_share":0.01,"arms":[{"key":"a","effective_units":0,"posterior":{"a":1,"b":1,"mean":0.5,"sd":0.28867513459481287,"interval":[0.024999999399975582,0.9749999993999757]},"relevance":1},{"key":"b","effective_units":0,"posterior":{"a":1,"b":1,"mean":0.5,"sd":0.28867513459481287,"interval":[0.024999999399975582,0.9749999993999757]},"relevance":1}]}', '2027-01-01 04:38:11.517275+00'),
	(4, 2, '{0.49832111428079606,0.501678885719204}', 'Set state to stopped. The share of b rose from 50.0% to 50.2% and that of a fell from 50.0% to 49.8%, because more units now teach more about b.', '{"goal":"learn","alpha":0.5,"lambda":200,"horizon":1000,"min_share":0.01,"arms":[{"key":"a","effective_units":5,"posterior":{"a":2.5,"b":2,"mean":0.5555555555555556,"sd":0.21188057538790941,"interval":[0.1447113363554465,0.9212944754156402]},"relevance":1},{"key":"b","effective_units":1,"posterior":{"a":1.0000000000000249,"b":1.4999999999999751,"mean":0.40000000000000996,"sd":0.26186146828319196,"interval":[0.016736893860617687,0.9145012016521965]},"relevance":1}]}', '2027-01-01 04:42:11.574145+00'),
	(1, 3, '{0.5013824723486046,0.4986175276513955}', 'Changed testers. The share of a rose from 50.0% to 50.1% and that of b fell from 50.0% to 49.9%, because more units now teach more about a.', '{"goal":"learn","alpha":0.5,"lambda":200,"horizon":1000,"min_share":0.01,"arms":[{"key":"a","effective_units":3.872448979591837,"posterior":{"a":2.3214285714285627,"b":1.6147959183673557,"mean":0.5897602073882026,"sd":0.2213905983014541,"interval":[0.14800564505920802,0.949567555213728]},"relevance":1},{"key":"b","effective_units":6.776785714285714,"posterior":{"a":3.066964285714295,"b":2.3214285714285623,"mean":0.5691797845898939,"sd":0.19591918365966168,"interval":[0.18172115293898566,0.9091423507301059]},"relevance":1}]}', '2027-01-01 04:42:11.622992+00');
INSERT INTO public.progress VALUES
	(4, NULL, 1, 1, 1, 0, '2027-01-01 04:45:11.664019+00', ''),
	(3, '2027-01-08 04:30:11.406284+00', 4, 4, 1, 4, '2027-01-01 04:45:11.664019+00', ''),
	(1, '2027-01-08 04:30:11.390259+00', 1, 1, 1, 0, '2027-01-01 04:45:11.664019+00', ''),
	(2, '2027-01-01 04:46:11.693429+00', 0, 0, 2, 0, '2027-01-01 04:45:11.664019+00', '');
INSERT INTO public.publications VALUES
	('revenue', 6, '{"key":"revenue","revision":6,"id":3,"salt":"3921276526345120942","epoch":1,"state":"running","version":1,"arms":[{"key":"a","share":0.5},{"key":"b","share":0.5}],"default":0,"traffic_percent":100}'),
	('stopped', 9, '{"key":"stopped","revision":9,"id":4,"salt":"4185196686824418330","epoch":1,"state":"stopped","version":2,"arms":[{"key":"a","share":0.49832111428079606},{"key":"b","share":0.501678885719204}],"default":0,"traffic_percent":100}'),
	('plain', 11, '{"key":"plain","revision":11,"id":1,"salt":"8141751286507053874","epoch":1,"state":"running","version":3,"arms":[{"key":"a","share":0.5013824723486046},{"key":"b","share":0.4986175276513955}],"default":0,"traffic_percent":100,"testers":{"u1":1}}'),
	('triggered', 12, '{"key":"triggered","revision":12,"id":2,"salt":"6385606698544055460","epoch":2,"state":"running","version":1,"arms":[{"key":"a","share":0.5},{"key":"b","share":0.5}],"default":0,"traffic_percent":100}');
INSERT INTO public.reports VALUES
	(4, '{"experiment":"stopped","type":"conversion","as_of":"2027-01-01T04:45:11.677121366Z","policy_version":2,"units":5,"pending":2,"alpha":0.5,"alpha_reason":"α is 0.5, the cautious start: it takes outcomes from two days to measure how much the gaps between arms move from day to day.","rho":0.40152803041237917,"information":{"expected":4.414154872148716,"realized":0.30010459245033794},"verdict":{"state":"too_early","leader":"b","summary":"Stopped too early to tell: every arm needs 100 units, and b has 1.","units_needed":null},"health":[{"check":"sample_ratio","ok":true,"detail":"Each arm got its share of the units."}],"arms":[{"key":"a","retired":false,"share":0.49832111428079606,"pending":1,"units":4,"conversions":2,"observed_rate":0.5,"observed_mean":null,"adjusted_rate":0.5,"adjusted_mean":null,"effective_units":4,"posterior":{"a":2,"b":2,"mean":0.5,"sd":0.22360679774997896,"interval":[0.09429932319517988,0.9057006750946871]},"nominal":{"a":3,"b":3,"mean":0.5,"sd":0.1889822365046136,"interval":[0.14663279888580974,0.8533671996164813]},"lift":null,"difference":null,"versus_control":null,"probability_best":0.38095238128188214,"expected_loss":0.1969696965008113},{"key":"b","retired":false,"share":0.501678885719204,"pending":1,"units":1,"conversions":1,"observed_rate":1,"observed_mean":null,"adjusted_rate":1,"adjusted_mean":null,"effective_units":1,"posterior":{"a":1.5,"b":1,"mean":0.6,"sd":0.26186146828319085,"interval":[0.08549879581220837,0.9832631053916875]},"nominal":{"a":2,"b":1,"mean":0.6666666666666666,"sd":0.23570226039551584,"interval":[0.15811388077135213,0.9874208825483584]},"lift":{"estimate":0.19999999999999996,"interval":[-0.6474005547287075,3.0839542413121315]},"difference":{"estimate":0.09999999999999998,"interval":[-0.5748979627825362,0.7748979627825362]},"versus_control":"undecided","probability_best":0.6190476187181179,"expected_loss":0.09696969650081132}],"secondary_metrics":[],"left_out":{"events":{},"units":{}},"crossovers":0}'),
	(1, '{"experiment":"plain","type":"conversion","as_of":"2027-01-01T04:45:11.678467555Z","policy_version":3,"units":12,"pending":0,"alpha":0.5,"alpha_reason":"α is 0.5, the cautious start: it takes outcomes from two days to measure how much the gaps between arms move from day to day.","rho":0.40152803041237917,"information":{"expected":3.9953250955948825,"realized":0.853733283726692},"verdict":{"state":"too_early","leader":"b","summary":"Too early to tell: every arm needs 100 units, and a has 6.","units_needed":null},"health":[{"check":"sample_ratio","ok":true,"detail":"Each arm got its share of the units."}],"arms":[{"key":"a","retired":false,"share":0.5013824723486046,"pending":0,"units":6,"conversions":5,"observed_rate":0.8333333333333334,"observed_mean":null,"adjusted_rate":0.7962962962962998,"adjusted_mean":null,"effective_units":5.400000000000001,"posterior":{"a":3.15000000000001,"b":1.5499999999999905,"mean":0.6702127659574488,"sd":0.1969181922512336,"interval":[0.24372746773888457,0.9656125508271274]},"nominal":{"a":5.30000000000002,"b":2.099999999999981,"mean":0.7162162162162188,"sd":0.15555222207055816,"interval":[0.37022699767636486,0.9540202585300922]},"lift":null,"difference":null,"versus_control":null,"probability_best":0.436111274806077,"expected_loss":0.13169096648579953},{"key":"b","retired":false,"share":0.4986175276513955,"pending":0,"units":6,"conversions":5,"observed_rate":0.8333333333333334,"observed_mean":null,"adjusted_rate":0.8703703703703668,"adjusted_mean":null,"effective_units":5.400000000000001,"posterior":{"a":3.3499999999999908,"b":1.3500000000000099,"mean":0.7127659574468064,"sd":0.18951954366273274,"interval":[0.2850063136630424,0.9783101956141682]},"nominal":{"a":5.6999999999999815,"b":1.7000000000000197,"mean":0.7702702702702676,"sd":0.1451411386203248,"interval":[0.4324063288875177,0.974458530195953]},"lift":{"estimate":0.06349206349205705,"interval":[-0.5231621074747672,1.3719074906588795]},"difference":{"estimate":0.042553191489357545,"interval":[-0.5106778841982416,0.5957842671769567]},"versus_control":"undecided","probability_best":0.5638887251939231,"expected_loss":0.08913777499644199}],"secondary_metrics":[{"metric":"view","type":"conversion","direction":"higher","guardrail":false,"alpha":0.5,"arms":[{"key":"a","units":6,"conversions":4,"observed_rate":0.6666666666666666,"observed_mean":null,"adjusted_rate":0.7037037037037001,"adjusted_mean":null,"effective_units":5.400000000000001,"posterior":{"a":2.8999999999999906,"b":1.80000000000001,"mean":0.6170212765957426,"sd":0.20361040404599268,"interval":[0.19766376260325938,0.9455288485480954]},"nominal":{"a":4.799999999999981,"b":2.60000000000002,"mean":0.648648648648646,"sd":0.1647160541135257,"interval":[0.3008548690671036,0.9214590636972341]},"lift":null,"difference":null,"versus_control":null},{"key":"b","units":6,"conversions":4,"observed_rate":0.6666666666666666,"observed_mean":null,"adjusted_rate":0.6296296296296333,"adjusted_mean":null,"effective_units":5.400000000000001,"posterior":{"a":2.7000000000000104,"b":1.9999999999999902,"mean":0.574468085106385,"sd":0.20709117591161158,"interval":[0.16474067929760106,0.9261596649125472]},"nominal":{"a":4.400000000000021,"b":2.9999999999999805,"mean":0.5945945945945973,"sd":0.1694008568994616,"interval":[0.2509337022646052,0.890368738850022]},"lift":{"estimate":-0.06896551724137279,"interval":[-0.6538028871177312,1.5038487492540282]},"difference":{"estimate":-0.042553191489357545,"interval":[-0.6304341930743017,0.5453278100955866]},"versus_control":"undecided"}]}],"left_out":{"events":{},"units":{}},"crossovers":0}'),
	(2, '{"experiment":"triggered","type":"conversion","as_of":"2027-01-01T04:45:11.674518822Z","policy_version":1,"units":0,"pending":7,"alpha":0.5,"alpha_reason":"α is 0.5, the cautious start: it takes outcomes from two days to measure how much the gaps between arms move from day to day.","rho":0.40152803041237917,"information":{"expected":4.868602384883992,"realized":0},"verdict":{"state":"too_early","leader":null,"summary":"Too early to tell: no unit has finished its window of 10m.","units_needed":null},"health":[{"check":"sample_ratio","ok":true,"detail":"Each arm got its share of the units."}],"arms":[{"key":"a","retired":false,"share":0.5,"pending":4,"units":0,"conversions":0,"observed_rate":null,"observed_mean":null,"adjusted_rate":null,"adjusted_mean":null,"effective_units":null,"posterior":{"a":1,"b":1,"mean":0.5,"sd":0.28867513459481287,"interval":[0.024999999399975582,0.9749999993999757]},"nominal":{"a":1,"b":1,"mean":0.5,"sd":0.28867513459481287,"interval":[0.024999999399975582,0.9749999993999757]},"lift":null,"difference":null,"versus_control":null,"probability_best":0.5,"expected_loss":0.16666666606668346},{"key":"b","retired":false,"share":0.5,"pending":3,"units":0,"conversions":0,"observed_rate":null,"observed_mean":null,"adjusted_rate":null,"adjusted_mean":null,"effective_units":null,"posterior":{"a":1,"b":1,"mean":0.5,"sd":0.28867513459481287,"interval":[0.024999999399975582,0.9749999993999757]},"nominal":{"a":1,"b":1,"mean":0.5,"sd":0.28867513459481287,"interval":[0.024999999399975582,0.9749999993999757]},"lift":null,"difference":null,"versus_control":null,"probability_best":0.5,"expected_loss":0.16666666606668346}],"secondary_metrics":[],"left_out":{"events":{},"units":{}},"crossovers":0}'),
	(3, '{"experiment":"revenue","type":"value","as_of":"2027-01-01T04:45:11.68011928Z","policy_version":1,"units":13,"pending":0,"alpha":0.5,"alpha_reason":"α is 0.5, the cautious start: it takes outcomes from two days to measure how much the gaps between arms move from day to day.","rho":0.5,"information":{"expected":4.833361779194414,"realized":null},"verdict":{"state":"too_early","leader":"a","summary":"Too early to tell: every arm needs 100 units, and a has 6.","units_needed":null},"health":[{"check":"sample_ratio","ok":true,"detail":"Each arm got its share of the units."}],"arms":[{"key":"a","retired":false,"share":0.5,"pending":0,"units":6,"conversions":null,"observed_rate":null,"observed_mean":47.24166666666667,"adjusted_rate":null,"adjusted_mean":33.65807692307686,"effective_units":3.7142857142857144,"posterior":{"a":null,"b":null,"mean":33.65807692307686,"sd":14.774166121153963,"interval":[4.701243424003273,62.61491042215045]},"nominal":{"a":null,"b":null,"mean":33.65807692307686,"sd":10.446913050644518,"interval":[13.182503594192148,54.133650251961576]},"lift":null,"difference":null,"versus_control":null,"probability_best":0.5186033069908408,"expected_loss":8.827230702785675},{"key":"b","retired":false,"share":0.5,"pending":0,"units":7,"conversions":null,"observed_rate":null,"observed_mean":20.919999999999998,"adjusted_rate":null,"adjusted_mean":32.56307692307698,"effective_units":4.333333333333333,"posterior":{"a":null,"b":null,"mean":32.56307692307698,"sd":18.24077619127476,"interval":[-3.1881874618772414,68.3143413080312]},"nominal":{"a":null,"b":null,"mean":32.56307692307698,"sd":12.898176538956509,"interval":[7.283115440482739,57.843038405671216]},"lift":null,"difference":{"estimate":-1.0949999999998852,"interval":[-56.38862475649377,54.198624756494]},"versus_control":"undecided","probability_best":0.4813966930091592,"expected_loss":9.92223070278556}],"secondary_metrics":[],"left_out":{"events":{},"units":{}},"crossovers":0}');
INSERT INTO public.schema_migrations VALUES
	(1, false);
INSERT INTO public.tallies VALUES
	(3, 'entered', -1, 0, 1, 1, 0, 0),
	(3, 'primary', -1, 0, 1, 1, 2, 4),
	(3, 'entered', -2, 0, 1, 1, 0, 0),
	(3, 'primary', -2, 0, 1, 1, 2, 4),
	(1, 'entered', 1, 20819, 0, 3, 0, 0),
	(1, 'primary', 1, 20819, 0, 3, 3, 3),
	(1, 'secondary:conversion::0:view', 1, 20819, 0, 3, 3, 3),
	(1, 'entered', 2, 20819, 1, 3, 0, 0),
	(4, 'pending', 1, 20819, 0, 1, 0, 0),
	(4, 'entered', 1, 20819, 1, 2, 0, 0),
	(4, 'pending', 1, 20819, 1, 1, 0, 0),
	(1, 'total:arrived', 0, 0, 0, 79, 0, 0),
	(1, 'total:attributed', 0, 0, 0, 67, 0, 0),
	(1, 'total:events:not_exposed', 0, 0, 0, 4, 0, 0),
	(1, 'total:live', 0, 0, 0, 12, 0, 0),
	(1, 'total:events:before_assignment', 0, 0, 0, 17, 0, 0),
	(1, 'total:units:not_exposed', 0, 0, 0, 1, 0, 0),
	(1, 'total:events:before_exposure', 0, 0, 0, 1, 0, 0),
	(2, 'total:arrived', 0, 0, 0, 79, 0, 0),
	(2, 'total:attributed', 0, 0, 0, 66, 0, 0),
	(2, 'total:events:before_exposure', 0, 0, 0, 16, 0, 0),
	(2, 'total:live', 0, 0, 0, 6, 0, 0),
	(2, 'entered', 1, 20819, 1, 2, 0, 0),
	(2, 'pending', 1, 20819, 1, 2, 0, 0),
	(3, 'total:arrived', 0, 0, 0, 79, 0, 0),
	(4, 'total:arrived', 0, 0, 0, 49, 0, 0),
	(3, 'total:events:not_exposed', 0, 0, 0, 4, 0, 0),
	(1, 'entered', 1, 20819, 1, 3, 0, 0),
	(1, 'primary', 1, 20819, 1, 3, 3, 3),
	(1, 'secondary:conversion::0:view', 1, 20819, 1, 3, 3, 3),
	(1, 'entered', 2, 20819, 0, 2, 0, 0),
	(1, 'primary', 2, 20819, 0, 2, 1, 1),
	(1, 'secondary:conversion::0:view', 2, 20819, 0, 2, 1, 1),
	(1, 'primary', 2, 20819, 1, 3, 2, 2),
	(1, 'secondary:conversion::0:view', 2, 20819, 1, 3, 1, 1),
	(2, 'total:events:before_assignment', 0, 0, 0, 31, 0, 0),
	(2, 'total:events:not_exposed', 0, 0, 0, 6, 0, 0),
	(2, 'total:units:not_exposed', 0, 0, 0, 9, 0, 0),
	(2, 'entered', 1, 20819, 0, 4, 0, 0),
	(2, 'pending', 1, 20819, 0, 4, 0, 0),
	(3, 'total:attributed', 0, 0, 0, 64, 0, 0),
	(3, 'total:events:before_assignment', 0, 0, 0, 21, 0, 0),
	(3, 'total:live', 0, 0, 0, 12, 0, 0),
	(3, 'total:units:not_exposed', 0, 0, 0, 3, 0, 0),
	(3, 'entered', 1, 20819, 0, 7, 0, 0),
	(3, 'primary', 1, 20819, 0, 6, 283.45, 13533.8693),
	(3, 'entered', 1, 20819, 1, 5, 0, 0),
	(3, 'primary', 1, 20819, 1, 3, 138.44, 6477.6336),
	(4, 'total:attributed', 0, 0, 0, 31, 0, 0),
	(4, 'total:events:before_assignment', 0, 0, 0, 19, 0, 0),
	(4, 'total:events:not_exposed', 0, 0, 0, 6, 0, 0),
	(4, 'total:live', 0, 0, 0, 7, 0, 0),
	(4, 'total:units:not_exposed', 0, 0, 0, 4, 0, 0),
	(4, 'entered', 1, 20819, 0, 5, 0, 0),
	(4, 'primary', 1, 20819, 0, 4, 2, 2),
	(4, 'primary', 1, 20819, 1, 1, 1, 1),
	(3, 'total:crossovers', 0, 0, 0, 1, 0, 0),
	(3, 'entered', -3, 0, 1, 1, 0, 0),
	(3, 'primary', -3, 0, 1, 1, 2, 4),
	(3, 'entered', -4, 0, 1, 1, 0, 0),
	(3, 'primary', -4, 0, 1, 1, 2, 4),
	(4, 'total:units:window_open_at_stop', 0, 0, 0, 2, 0, 0),
	(1, 'total:events:tester', 0, 0, 0, 4, 0, 0),
	(1, 'total:units:tester', 0, 0, 0, 1, 0, 0),
	(1, 'entered', 3, 20819, 0, 1, 0, 0),
	(1, 'primary', 3, 20819, 0, 1, 1, 1),
	(1, 'secondary:conversion::0:view', 3, 20819, 0, 1, 0, 0),
	(3, 'total:events:before_exposure', 0, 0, 0, 4, 0, 0),
	(4, 'total:events:after_stop', 0, 0, 0, 5, 0, 0),
	(4, 'total:events:after_window', 0, 0, 0, 4, 0, 0),
	(4, 'total:events:window_open_at_stop', 0, 0, 0, 10, 0, 0);
SELECT pg_catalog.setval('public.api_keys_id_seq', 1, true);
SELECT pg_catalog.setval('public.audit_id_seq', 18, true);
SELECT pg_catalog.setval('public.batches', 338, true);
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
