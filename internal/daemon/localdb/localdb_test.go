package localdb

import (
	"bytes"
	"context"
	"log/slog"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// One cluster goes through every mishap in turn, and must keep its row.
func TestDataOutlastsEverything(t *testing.T) {
	t.Parallel()
	closed := t.TempDir()
	require.NoError(t, os.Chmod(closed, 0o700))
	dir := filepath.Join(closed, strings.Repeat("long name ", 15), `it's "$HOME" é`)
	requireRow := func(t *testing.T, url string) {
		t.Helper()
		require.Equal(t, "7", query(t, url, "SELECT n FROM kept"))
	}

	require.True(t, t.Run("first start, after an initdb that was cut short", func(t *testing.T) {
		draft := clusterDir(dir) + ".initdb"
		require.NoError(t, os.MkdirAll(draft, 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(draft, "PG_VERSION"), []byte("15\n"), 0o600))
		servers := start(t, quietOptions(dir))
		query(t, servers.DatabaseURL, "CREATE TABLE kept AS SELECT 7 AS n")

		require.Equal(t, "on|on||off|256MB|UTF8|C", query(t, servers.DatabaseURL, `
			SELECT current_setting('fsync'), current_setting('synchronous_commit'), current_setting('listen_addresses'),
				current_setting('jit'), current_setting('shared_buffers'), current_setting('server_encoding'), datcollate
			FROM pg_database WHERE datname = current_database()`))
		require.Equal(t, "0", askRedis(servers.RedisURL, "info server", "tcp_port:"))
		sockets := query(t, servers.DatabaseURL, "SHOW unix_socket_directories")
		for _, path := range []string{closed, dir, clusterDir(dir), sockets} {
			require.Equal(t, os.FileMode(0o700), mode(t, path), path)
		}
		require.NoError(t, servers.Stop())
		require.NoDirExists(t, sockets)
		require.NoDirExists(t, draft)
	}))

	t.Run("a second owner is refused, and a command shares the servers", func(t *testing.T) {
		servers := start(t, quietOptions(dir))
		_, err := Start(t.Context(), quietOptions(dir))
		require.ErrorContains(t, err, "in use by process "+strconv.Itoa(os.Getpid()))

		attached, err := Attach(t.Context(), dir)
		require.NoError(t, err)
		require.Equal(t, servers.RedisURL, attached.RedisURL)
		require.NoError(t, attached.Stop())
		requireRow(t, attached.DatabaseURL)
	})

	t.Run("a command runs its own Postgres, and a second waits its turn", func(t *testing.T) {
		first, err := Attach(t.Context(), dir)
		require.NoError(t, err)
		requireRow(t, first.DatabaseURL)
		impatient, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		_, err = Attach(impatient, dir)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.NoError(t, first.Stop())
		require.Empty(t, postgresPID(dir))
	})

	t.Run("servers that die are restarted", func(t *testing.T) {
		servers := start(t, quietOptions(dir))
		postgres, redis := postgresPID(dir), redisPID(servers.RedisURL)
		send(t, syscall.SIGKILL, postgres)
		send(t, syscall.SIGKILL, redis)
		eventually(t, "Postgres is back", func() bool {
			return postgresPID(dir) != postgres && psql(t, servers.DatabaseURL, "SELECT 1").Run() == nil
		})
		eventually(t, "Redis is back", func() bool {
			pid := redisPID(servers.RedisURL)
			return pid != "" && pid != redis
		})
		requireRow(t, servers.DatabaseURL)
	})

	t.Run("Ctrl-C leaves the servers up while the owner drains", func(t *testing.T) {
		owner := spawnOwner(t, thisProgram(t), dir, nil)
		postgres := postgresPID(dir)
		require.NoError(t, syscall.Kill(-owner.Process.Pid, syscall.SIGINT))
		require.True(t, owner.output.Scan())
		requireRow(t, owner.url)
		require.Equal(t, postgres, postgresPID(dir))
		require.NoError(t, owner.input.Close())
		require.NoError(t, owner.Wait())
		require.Empty(t, postgresPID(dir))
	})

	t.Run("kill -9 of the owner", func(t *testing.T) {
		owner := spawnOwner(t, thisProgram(t), dir, nil)
		sockets := query(t, owner.url, "SHOW unix_socket_directories")
		owner.kill()
		requireRow(t, start(t, quietOptions(dir)).DatabaseURL)
		require.NoDirExists(t, sockets)
	})

	t.Run("kill -9 of everything, and the id is reused", func(t *testing.T) {
		owner := spawnOwner(t, thisProgram(t), dir, nil)
		query(t, owner.url, "CREATE TABLE just_committed ()")
		require.NoError(t, owner.Process.Signal(syscall.SIGSTOP))
		send(t, syscall.SIGKILL, postgresPID(dir))
		owner.kill()

		// Postgres takes a live process of its own account for a running server.
		folder, err := OpenFolder(dir)
		require.NoError(t, err)
		require.NoError(t, folder.Close())
		bystander := exec.Command("sleep", "600")
		bystander.SysProcAttr = &syscall.SysProcAttr{Credential: folder.account}
		require.NoError(t, bystander.Start())
		lines := readPIDFile(clusterDir(dir))
		lines[pidLine] = strconv.Itoa(bystander.Process.Pid)
		require.NoError(t, os.WriteFile(filepath.Join(clusterDir(dir), "postmaster.pid"), []byte(strings.Join(lines, "\n")), 0o600))
		defer func() {
			require.NoError(t, bystander.Process.Signal(syscall.SIGTERM))
			require.EqualError(t, bystander.Wait(), "signal: terminated", "nobody else may signal it")
		}()

		url := start(t, quietOptions(dir)).DatabaseURL
		requireRow(t, url)
		query(t, url, "TABLE just_committed")
	})

	t.Run("a server that cannot start says why and frees the folder", func(t *testing.T) {
		conf := filepath.Join(clusterDir(dir), "postgresql.auto.conf")
		require.NoError(t, os.WriteFile(conf, []byte("no_such_setting = 1\n"), 0o600))
		_, err := Start(t.Context(), quietOptions(dir))
		require.ErrorContains(t, err, "no_such_setting")
		require.NoError(t, os.Truncate(conf, 0))
		requireRow(t, start(t, quietOptions(dir)).DatabaseURL)
	})
}

// Root runs the owner as nobody; anyone else is a normal user already.
func TestNormalUser(t *testing.T) {
	t.Parallel()
	home, err := os.MkdirTemp("/tmp", "temper-test-")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(home)) })
	var account *syscall.Credential
	if os.Geteuid() == 0 {
		nobody, err := user.Lookup("nobody")
		require.NoError(t, err)
		id, err := strconv.Atoi(nobody.Uid)
		require.NoError(t, err)
		account = &syscall.Credential{Uid: uint32(id), Gid: uint32(id)}
		require.NoError(t, os.Chown(home, id, id))
	}
	program := filepath.Join(home, "owner")
	require.NoError(t, exec.Command("install", "-m", "755", thisProgram(t), program).Run())

	dir := filepath.Join(home, "my data")
	owner := spawnOwner(t, program, dir, account)
	query(t, owner.url, "CREATE TABLE kept AS SELECT 7 AS n")
	sockets := query(t, owner.url, "SHOW unix_socket_directories")
	owner.kill()
	eventually(t, "the orphans shut down", func() bool {
		left, err := os.ReadDir(sockets)
		return err == nil && len(left) == 0
	})

	attached, err := Attach(t.Context(), dir)
	require.NoError(t, err)
	require.Equal(t, "7", query(t, attached.DatabaseURL, "SELECT n FROM kept"))
	require.NoError(t, attached.Stop())
}

func TestWithoutRedis(t *testing.T) {
	t.Setenv("PATH", filepath.Dir(postgresProgram(t, "postgres")))
	var log bytes.Buffer
	servers := start(t, Options{Dir: t.TempDir(), Redis: true, Log: slog.New(slog.NewTextHandler(&log, nil))})
	require.Empty(t, servers.RedisURL)
	require.Equal(t, "1", query(t, servers.DatabaseURL, "SELECT 1"))
	require.Contains(t, log.String(), "running without Redis")
}

func TestUnusableDataIsKept(t *testing.T) {
	for file, want := range map[string]string{"PG_VERSION": "needs Postgres 9.6", "notes.txt": "has no PG_VERSION"} {
		dir := t.TempDir()
		path := filepath.Join(clusterDir(dir), file)
		require.NoError(t, os.Mkdir(clusterDir(dir), 0o700))
		require.NoError(t, os.WriteFile(path, []byte("9.6\n"), 0o600))
		_, err := Start(t.Context(), quietOptions(dir))
		require.ErrorContains(t, err, want)
		require.FileExists(t, path)
	}

	dir := t.TempDir()
	require.NoError(t, os.Symlink(filepath.Join(dir, "unmounted"), clusterDir(dir)))
	_, err := Start(t.Context(), quietOptions(dir))
	require.ErrorContains(t, err, "has no PG_VERSION")
}

func TestPIDFileOfAServerStartedByHandStays(t *testing.T) {
	cluster := t.TempDir()
	path := filepath.Join(cluster, "postmaster.pid")
	require.NoError(t, os.WriteFile(path, []byte("123\n/data\n1700000000\n5432\n/var/run/postgresql\n"), 0o600))
	removeStalePIDFiles(cluster, t.TempDir())
	require.FileExists(t, path)
}

func TestAttachCreatesNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "typo")
	_, err := Attach(t.Context(), dir)
	require.ErrorContains(t, err, "holds no database")
	require.NoDirExists(t, dir)
}

func TestDefaultDir(t *testing.T) {
	t.Setenv("HOME", "/home/ada")
	t.Setenv("XDG_DATA_HOME", "relative")
	dir, err := DefaultDir()
	require.NoError(t, err)
	require.Regexp(t, `^/home/ada/.+/temper$`, dir)

	t.Setenv("XDG_DATA_HOME", "/data")
	dir, err = DefaultDir()
	require.NoError(t, err)
	require.Equal(t, "/data/temper", dir)
}
