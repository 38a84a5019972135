package testkit

import (
	"context"
	"crypto/rand"
	"net"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

const clusterPrefix = "temper_test_"

// joining lets one test add nodes at a time, since Citus then rewrites the roles that all databases share.
var joining sync.Mutex

// OnCitus says whether Database made a database on the cluster.
func OnCitus(databaseURL string) bool { return strings.Contains(databaseURL, "/"+clusterPrefix) }

// clusterDatabase makes a database on the coordinator and on each node, and joins them. Citus keeps a list of nodes for each database.
func clusterDatabase(t testing.TB) string {
	t.Helper()
	coordinator, err := url.Parse(os.Getenv("CITUS_URL"))
	require.NoError(t, err)
	conn, err := pgx.Connect(t.Context(), coordinator.String())
	require.NoError(t, err)
	defer conn.Close(t.Context())
	rows, _ := conn.Query(t.Context(), `SELECT node_name || ':' || node_port FROM citus_get_active_worker_nodes()`)
	nodes, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(t, err)
	require.NotEmpty(t, nodes, "CITUS_URL must name a coordinator with nodes")

	name := clusterPrefix + strings.ToLower(rand.Text())
	at := func(host, path string) string {
		address := *coordinator
		address.Host, address.Path = host, path
		return address.String()
	}
	for _, host := range append(nodes, coordinator.Host) {
		require.NoError(t, execute(at(host, coordinator.Path), "CREATE DATABASE "+name))
		// The other servers' background jobs may connect again just as it is dropped.
		t.Cleanup(func() {
			require.Eventually(t, func() bool { return execute(at(host, coordinator.Path), "DROP DATABASE "+name+" WITH (FORCE)") == nil }, timeout, time.Millisecond)
		})
		require.NoError(t, execute(at(host, "/"+name), "CREATE EXTENSION citus"))
	}
	own := at(coordinator.Host, "/"+name)
	require.NoError(t, execute(own, "ALTER DATABASE "+name+" SET search_path = temper, public"))
	joining.Lock()
	defer joining.Unlock()
	for i, host := range append([]string{coordinator.Host}, nodes...) {
		call := map[bool]string{true: "citus_set_coordinator_host", false: "citus_add_node"}[i == 0]
		server, port, err := net.SplitHostPort(host)
		require.NoError(t, err, "CITUS_URL must give a host and a port")
		require.NoError(t, execute(own, "SELECT "+call+"($1, $2)", server, port))
	}
	return own
}

func execute(url, statement string, args ...any) error {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement, args...)
	return err
}
