package storage

import (
	"context"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// sockets dials for the pools and keeps what it dialled, since a pool cannot end a connection that is in use.
type sockets struct {
	// open has each *socket as a key.
	open sync.Map
	// first is the host that last took writes. A silent one before it in the URL would delay every new connection.
	first atomic.Value
}

// socket is a connection to Postgres from the moment that it is dialled.
type socket struct {
	net.Conn
	host string
	// server is when the primary behind it started, once that is known.
	server atomic.Pointer[time.Time]
	// life ends when the socket is cut or closed.
	life context.Context
	end  context.CancelFunc
}

func (s *socket) Close() error {
	s.end()
	return s.Conn.Close()
}

func (s *socket) cutUnlessOn(server time.Time) {
	if own := s.server.Load(); own == nil || !own.Equal(server) {
		s.end()
	}
}

func (all *sockets) prefer(host string) {
	if host != "" {
		all.first.Store(host)
	}
}

// prepare sets up the configuration of one connection, which will hold its *socket under socketKey.
func (all *sockets) prepare(_ context.Context, config *pgx.ConnConfig) error {
	first := all.first.Load()
	routes := routesOf(config)
	at := max(0, slices.IndexFunc(routes, func(r *pgconn.FallbackConfig) bool { return hostOf(r) == first }))
	setRoutes(config, slices.Concat(routes[at:], routes[:at]))

	dial, lookup, names := config.DialFunc, config.LookupFunc, map[string]string{}
	config.LookupFunc = func(ctx context.Context, name string) ([]string, error) {
		ips, err := lookup(ctx, name)
		for _, ip := range ips {
			names[ip] = name
		}
		return ips, err
	}
	var latest *socket
	var open atomic.Bool
	config.AfterConnect = func(_ context.Context, conn *pgconn.PgConn) error {
		conn.CustomData()[socketKey] = latest
		open.Store(true)
		return nil
	}
	config.DialFunc = func(ctx context.Context, network, address string) (_ net.Conn, err error) {
		if open.Load() {
			return latest.dialToCancel(ctx, dial, network, address)
		}
		if latest, err = all.dial(ctx, dial, network, address); err != nil {
			return nil, err
		}
		if ip, port, err := net.SplitHostPort(address); err == nil {
			latest.host = net.JoinHostPort(names[ip], port)
		}
		return latest, nil
	}
	return nil
}

func (all *sockets) dial(ctx context.Context, dial pgconn.DialFunc, network, address string) (_ *socket, err error) {
	s := &socket{host: address}
	s.life, s.end = context.WithCancel(context.Background())
	all.open.Store(s, nil)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(s.life, func() {
		cancel()
		all.open.Delete(s)
	})
	if s.Conn, err = dial(ctx, network, address); err != nil {
		s.end()
		return nil, err
	}
	context.AfterFunc(s.life, func() { _ = s.Conn.Close() })
	return s, nil
}

// dialToCancel bounds all that a connection dials once it is open, which is only ever to cancel a statement.
// The connection's place in the pool stays taken meanwhile.
func (s *socket) dialToCancel(ctx context.Context, dial pgconn.DialFunc, network, address string) (net.Conn, error) {
	if s.life.Err() != nil {
		return nil, net.ErrClosed
	}
	ctx, cancel := context.WithTimeout(ctx, partingTimeout)
	defer cancel()
	conn, err := dial(ctx, network, address)
	if err == nil {
		time.AfterFunc(partingTimeout, func() { _ = conn.Close() })
	}
	return conn, err
}

// routesOf lists the ways to connect, in order. A host has two if TLS is optional.
func routesOf(c *pgx.ConnConfig) []*pgconn.FallbackConfig {
	return append([]*pgconn.FallbackConfig{{Host: c.Host, Port: c.Port, TLSConfig: c.TLSConfig}}, c.Fallbacks...)
}

func setRoutes(c *pgx.ConnConfig, routes []*pgconn.FallbackConfig) {
	c.Host, c.Port, c.TLSConfig, c.Fallbacks = routes[0].Host, routes[0].Port, routes[0].TLSConfig, routes[1:]
}

// hostOf gives a name with its port, or the path of a Unix socket.
func hostOf(route *pgconn.FallbackConfig) string {
	_, address := pgconn.NetworkAddress(route.Host, route.Port)
	return address
}
