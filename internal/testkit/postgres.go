package testkit

import (
	"context"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"temper/internal/daemon/localdb"
)

// Standby starts a streaming copy of a Postgres. Promote makes it a primary.
func (s *Server) Standby() *Server {
	s.t.Helper()
	var bin string
	conn := Connect(s.t, s.URL)
	require.NoError(s.t, conn.QueryRow(s.t.Context(), `SELECT setting FROM pg_config WHERE name = 'BINDIR'`).Scan(&bin))
	return ownServer(s.t, func(ctx context.Context, folder *localdb.Folder) (*localdb.Server, error) {
		cluster := filepath.Join(folder.Dir, "postgres")
		backup := exec.CommandContext(ctx, filepath.Join(bin, "pg_basebackup"), "--dbname", s.URL, "--pgdata", cluster, "--write-recovery-conf", "--checkpoint=fast", "--no-sync")
		if output, err := backup.CombinedOutput(); err != nil {
			return nil, fmt.Errorf("%w: %s", err, output)
		}
		if err := ownLike(cluster, s.folder.SocketDir); err != nil {
			return nil, err
		}
		return localdb.NewPostgres(ctx, folder, localdb.Durable)
	})
}

// Promote returns once a standby takes writes.
func (s *Server) Promote() {
	s.t.Helper()
	conn := Connect(s.t, s.URL)
	// A query that waited for the promotion would hold up the replay that comes before it.
	_, err := conn.Exec(s.t.Context(), `SELECT pg_promote(false)`)
	require.NoError(s.t, err)
	require.Eventually(s.t, func() (promoted bool) {
		return conn.QueryRow(s.t.Context(), `SELECT NOT pg_is_in_recovery()`).Scan(&promoted) == nil && promoted
	}, timeout, 20*time.Millisecond)
}

// BothHosts gives a URL that lists two servers.
func BothHosts(first, second *Server) string {
	dir := first.folder.SocketDir
	return strings.Replace(first.URL, dir, dir+","+second.folder.SocketDir, 1)
}

// MovingAddress gives a URL that leads to the first server, and to the second after move. Open connections stay where they are.
func MovingAddress(first, second *Server) (databaseURL string, move func()) {
	t, dir := first.t, first.folder.SocketDir
	link := filepath.Join(dir, "moving")
	require.NoError(t, os.Symlink(dir, link))
	return strings.Replace(first.URL, dir, link, 1), func() {
		require.NoError(t, os.Remove(link))
		require.NoError(t, os.Symlink(second.folder.SocketDir, link))
	}
}

// ownLike gives a folder and all in it the owner of another.
func ownLike(dir, other string) error {
	info, err := os.Stat(other)
	if err != nil {
		return err
	}
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Lchown(path, int(info.Sys().(*syscall.Stat_t).Uid), -1)
	})
}

// PgBouncer starts a pooler in transaction mode before a test database. It lends its connections
// in turn, so that a client which counts on its session soon gets another.
func PgBouncer(t testing.TB, databaseURL string) *Server {
	t.Helper()
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		program, err = exec.LookPath("/usr/sbin/pgbouncer")
	}
	require.NoError(t, err, "install PgBouncer, as `make test-tools` does")
	address, err := url.Parse(databaseURL)
	require.NoError(t, err)
	return ownServer(t, func(_ context.Context, folder *localdb.Folder) (*localdb.Server, error) {
		sockets := folder.SocketDir
		config, query := filepath.Join(sockets, "pgbouncer.ini"), address.Query()
		err := os.WriteFile(config, fmt.Appendf(nil, `[databases]
%s = host=%s port=%s user=%s
[pgbouncer]
unix_socket_dir = %s
listen_port = %[3]s
auth_type = any
pool_mode = transaction
server_round_robin = 1
`, address.Path[1:], query.Get("host"), query.Get("port"), address.User.Username(), sockets), 0o600)
		if err != nil {
			return nil, err
		}
		query.Set("host", sockets)
		address.RawQuery = query.Encode()
		return localdb.NewServer(folder, address.String(), filepath.Join(sockets, ".s.PGSQL."+query.Get("port")), program, config), ownLike(config, sockets)
	})
}
