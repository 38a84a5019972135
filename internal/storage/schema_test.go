package storage_test

import (
	"crypto/rand"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/storage"
	"temper/internal/testkit"
	"temper/internal/testkit/stack"
)

const twoArms = `{"key": "button", "metric": "purchase", "arms": [{"key": "control"}, {"key": "green"}]}`

// session is a connection whose errors fail the test.
type session struct {
	t *testing.T
	*pgx.Conn
}

func connect(t *testing.T, url string) session { return session{t, testkit.Connect(t, url)} }

func (s session) run(sql string) {
	s.t.Helper()
	_, err := s.Exec(s.t.Context(), sql)
	require.NoError(s.t, err)
}

func (s session) text(sql string) (result string) {
	s.t.Helper()
	require.NoError(s.t, s.QueryRow(s.t.Context(), `SELECT coalesce((`+sql+`)::text, '')`, pgx.QueryExecModeSimpleProtocol).Scan(&result))
	return result
}

// newRole makes an ordinary role, and gives the URL by which it connects.
func (s session) newRole(url string) (name, itsURL string) {
	name = "role_" + strings.ToLower(rand.Text())
	s.run(`CREATE ROLE ` + name + ` LOGIN`)
	return name, strings.Replace(url, "temper@", name+"@", 1)
}

// sharedDatabase is owned by an ordinary role, whose new tables and schemas an anonymous one may use.
func sharedDatabase(t *testing.T) (url string, owner, anonymous session) {
	url = testkit.PlainDatabase(t)
	admin := connect(t, url)
	anonymousName, anonymousURL := admin.newRole(url)
	ownerName, url := admin.newRole(url)
	admin.run(`ALTER DATABASE ` + admin.Config().Database + ` OWNER TO ` + ownerName)
	owner = connect(t, url)
	for _, kind := range []string{"TABLES", "SEQUENCES", "SCHEMAS"} {
		owner.run(`ALTER DEFAULT PRIVILEGES GRANT ALL ON ` + kind + ` TO ` + anonymousName)
	}
	return url, owner, connect(t, anonymousURL)
}

func restoreSchema3(t *testing.T, url, schema string) {
	dump, err := os.ReadFile("testdata/schema3.sql")
	require.NoError(t, err)
	connect(t, url).run(strings.ReplaceAll(string(dump), "public.", schema+"."))
}

func open(t *testing.T, url string) error {
	db, err := storage.Open(t.Context(), url)
	if err == nil {
		db.Close()
	}
	return err
}

const selectUsable = `
	SELECT string_agg(relname, ' ' ORDER BY relname) FROM pg_class WHERE relnamespace::regnamespace::text IN ('public', 'temper')
		AND relkind IN ('r', 'S') AND has_table_privilege(oid, 'SELECT, INSERT, UPDATE, DELETE')`

func TestAnotherProgramsTablesAreLeftAloneAndItsRolesGetNothing(t *testing.T) {
	url, owner, anonymous := sharedDatabase(t)
	owner.run(`CREATE TABLE schema_migrations AS SELECT 2::bigint AS version, false AS dirty; CREATE TABLE events AS SELECT 'theirs' AS name`)
	s := stack.NewWith(t, stack.Options{DatabaseURL: url})
	s.Create(twoArms)
	s.Assign("button", "ann")
	s.Send(stack.Event{ID: "order", Unit: "ann", Name: "purchase"})
	assert.EqualValues(t, 1, s.FreshReport("button").Units)

	assert.Equal(t, "(2,f) (theirs)", owner.text(`SELECT m::text || ' ' || e::text FROM schema_migrations m, events e`))
	assert.Equal(t, "events schema_migrations", anonymous.text(selectUsable))
	assert.Equal(t, "false", anonymous.text(`SELECT has_schema_privilege('temper', 'USAGE, CREATE')`))
	assert.Equal(t, "0", owner.text(`SELECT count(*) FROM pg_proc WHERE pronamespace = 'public'::regnamespace`))
}

func TestAnEarlyInstallationMovesOutOfTheSharedSchema(t *testing.T) {
	url, owner, anonymous := sharedDatabase(t)
	restoreSchema3(t, url, "public")
	owner.run(`CREATE TABLE orders ()`)
	require.Contains(t, anonymous.text(selectUsable), "api_keys")
	events := owner.text(`SELECT count(*) FROM public.events`)

	require.NoError(t, open(t, url))
	require.NoError(t, open(t, url))
	assert.Equal(t, events, owner.text(`SELECT count(*) FROM temper.events`))
	assert.Equal(t, "orders schema_migrations", anonymous.text(selectUsable))
	assert.Equal(t, "orders schema_migrations", owner.text(`SELECT string_agg(tablename, ' ' ORDER BY tablename) FROM pg_tables WHERE schemaname = 'public'`))
}

func TestEachSchemaThatAURLNamesIsAnInstallationOfItsOwn(t *testing.T) {
	url, owner, _ := sharedDatabase(t)
	owner.run(`CREATE SCHEMA staging`)
	restoreSchema3(t, url, "staging")
	events := owner.text(`SELECT count(*) FROM staging.events`)
	require.NoError(t, open(t, url))

	owner.run(`ALTER ROLE CURRENT_USER SET search_path = staging`)
	require.ErrorContains(t, open(t, url), "each hold an installation")
	require.NoError(t, open(t, url+"&search_path=staging"))
	assert.Equal(t, events, owner.text(`SELECT count(*) FROM staging.events`))
	assert.Equal(t, "0", owner.text(`SELECT count(*) FROM temper.events`))
}

func TestARoleThatMayMakeNoSchemaIsToldWhatToAskFor(t *testing.T) {
	url := testkit.PlainDatabase(t)
	admin := connect(t, url)
	_, url = admin.newRole(url)
	err := open(t, url)
	require.Error(t, err)
	_, advice, _ := strings.Cut(err.Error(), "owner run: ")
	admin.run(advice)
	require.NoError(t, open(t, url))
}
