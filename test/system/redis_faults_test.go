package system

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/allocation"
	"temper/internal/testkit"
	"temper/internal/testkit/program"
)

func redisClient(t *testing.T, url string) *redis.Client {
	t.Helper()
	options, err := redis.ParseURL(url)
	require.NoError(t, err)
	client := redis.NewClient(options)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func (s *site) policiesKey() string {
	return "temper:policies:" + query[string](s, `SELECT installation FROM catalog`)
}

// published reads a policy from Redis. It is the zero one where Redis has none or does not answer.
func (s *site) published(cache redis.Cmdable, experimentKey string) (p allocation.Publication) {
	s.t.Helper()
	if body, err := cache.HGet(s.t.Context(), s.policiesKey(), experimentKey).Bytes(); err == nil {
		require.NoError(s.t, json.Unmarshal(body, &p))
	}
	return p
}

// awaitPublished waits until Redis has every policy that Postgres has now, or a newer one.
func (s *site) awaitPublished(cache redis.Cmdable) {
	s.t.Helper()
	for _, e := range experiments {
		revision := query[int64](s, `SELECT revision FROM publications WHERE key = $1`, e.key)
		await(s.t, "Redis has the policy of "+e.key, func() bool { return s.published(cache, e.key).Revision >= revision })
	}
}

// awaitListeners waits until every allocator listens for policies on one of the servers.
func (s *site) awaitListeners(servers ...*redis.Client) {
	s.t.Helper()
	await(s.t, "every allocator listens to Redis", func() bool {
		key, listeners := s.policiesKey(), 0
		for _, server := range servers {
			listeners += int(server.PubSubNumSub(s.t.Context(), key).Val()[key])
		}
		return listeners == len(s.nodes)
	})
}

func TestFaultRedisAway(t *testing.T) {
	inParallel(t)
	server := testkit.OwnRedis(t)
	cache := redisClient(t, server.URL)
	s := underLoad(t, layout{redisURL: server.URL, allocators: 2, workers: 1})
	flush := func() { require.NoError(t, cache.FlushAll(t.Context()).Err()) }
	for _, fault := range []struct {
		name       string
		begin, end func()
		redis      string
	}{
		{"flushed", flush, func() {}, "up"},
		{"killed", server.Kill, server.Start, "down"},
		{"frozen", server.Freeze, server.Thaw, "down"},
	} {
		fault.begin()
		s.traffic.flow()
		s.awaitReadiness(readiness{Ready: true, Postgres: "up", Redis: fault.redis})
		s.changePolicy()
		fault.end()
		s.awaitPublished(cache)
		s.awaitListeners(cache)
		s.awaitReadiness(allUp)
		if *long {
			s.requireFullSpeed("Redis "+fault.name, fault.begin, fault.end)
		}
	}
	s.verify()

	// The policies come back with no traffic to prompt a decision, too.
	flush()
	s.awaitPublished(cache)
}

// requireFullSpeed holds the rate during a fault against the rates just before and after it.
func (s *site) requireFullSpeed(fault string, begin, end func()) {
	s.t.Helper()
	var ratios []float64
	for before := s.traffic.rate(); len(ratios) < 21; {
		begin()
		during := s.traffic.rate()
		end()
		after := s.traffic.rate()
		ratios, before = append(ratios, 2*during/(before+after)), after
	}
	slices.Sort(ratios)
	median := ratios[len(ratios)/2]
	s.t.Logf("%s: assignments ran at %.2f of their rate (%.2f to %.2f)", fault, median, ratios[0], ratios[len(ratios)-1])
	assert.GreaterOrEqual(s.t, median, 0.9, fault)
}

// tcpRedis is a Redis on loopback, since Sentinel and Cluster cannot use sockets.
type tcpRedis struct {
	*redis.Client
	process *program.Process
	port    string
}

const loopback = "127.0.0.1"

func (r tcpRedis) address() string { return net.JoinHostPort(loopback, r.port) }

// freePort lies below the ports that the kernel hands out, as does the cluster's port 10,000 above it.
func freePort() string {
	free := func(port int) bool {
		listener, err := net.Listen("tcp", net.JoinHostPort(loopback, strconv.Itoa(port)))
		return err == nil && listener.Close() == nil
	}
	for {
		if port := 12_000 + rand.IntN(10_000); free(port) && free(port+10_000) {
			return strconv.Itoa(port)
		}
	}
}

func startTCPRedis(t *testing.T, settings string, args ...string) tcpRedis {
	t.Helper()
	r, dir := tcpRedis{port: freePort()}, t.TempDir()
	file := filepath.Join(dir, "redis.conf")
	require.NoError(t, os.WriteFile(file, fmt.Appendf(nil, "bind %s\nport %s\ndir %q\nsave \"\"\n%s\n", loopback, r.port, dir, settings), 0o600))
	r.process, r.Client = start(t, "redis-server", nil, append([]string{file}, args...)...), redisClient(t, "redis://"+r.address())
	await(t, "Redis answers", func() bool {
		require.True(t, r.process.Running(), r.process.Output())
		return r.Ping(t.Context()).Err() == nil
	})
	return r
}

func TestFaultSentinelFailsOver(t *testing.T) {
	inParallel(t)
	ctx := t.Context()
	master := startTCPRedis(t, "repl-diskless-sync-delay 0")
	replica := startTCPRedis(t, "replicaof "+loopback+" "+master.port)
	await(t, "the replica follows", func() bool { return strings.Contains(replica.Info(ctx, "replication").Val(), "master_link_status:up") })
	sentinel := startTCPRedis(t, "sentinel monitor temper "+loopback+" "+master.port+" 1\nsentinel failover-timeout temper 5000", "--sentinel")
	await(t, "the sentinel knows the replica", func() bool { return strings.Contains(sentinel.Info(ctx, "sentinel").Val(), "slaves=1") })

	s := underLoad(t, layout{redisURL: "redis+sentinel://" + sentinel.address() + "?master_name=temper", allocators: 2, workers: 1})
	s.awaitPublished(master)
	s.awaitListeners(master.Client)
	master.process.Kill()
	// Only now, so that a busy machine cannot cause a failover before this one.
	require.NoError(t, sentinel.Do(ctx, "SENTINEL", "SET", "temper", "down-after-milliseconds", 1000).Err())
	s.traffic.flow()
	s.changePolicy()
	await(t, "the replica is promoted", func() bool { return strings.Contains(replica.Info(ctx, "replication").Val(), "role:master") })
	s.awaitPublished(replica)
	s.awaitListeners(replica.Client)
	s.awaitReadiness(allUp)
	s.verify()
}

func TestFaultRedisClusterFlushed(t *testing.T) {
	inParallel(t)
	ctx := t.Context()
	var members []*redis.Client
	var first tcpRedis
	for i, slots := range [][2]int{{0, 5000}, {5001, 10_000}, {10_001, 16_383}} {
		member := startTCPRedis(t, "cluster-enabled yes")
		require.NoError(t, member.ClusterAddSlotsRange(ctx, slots[0], slots[1]).Err())
		if members = append(members, member.Client); i == 0 {
			first = member
		} else {
			require.NoError(t, member.ClusterMeet(ctx, loopback, first.port).Err())
		}
	}
	for _, member := range members {
		await(t, "the cluster has formed", func() bool { return strings.Contains(member.ClusterInfo(ctx).Val(), "cluster_state:ok") })
	}
	cache := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{first.address()}})
	defer cache.Close()

	s := underLoad(t, layout{redisURL: "redis+cluster://" + first.address(), allocators: 2, workers: 1})
	s.awaitPublished(cache)
	s.awaitListeners(members...)
	for _, member := range members {
		require.NoError(t, member.FlushAll(ctx).Err())
	}
	s.awaitPublished(cache)
	s.awaitReadiness(allUp)
	s.verify()
	s.requireStalePolicyIgnored(cache)
}
