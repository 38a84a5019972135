package storage

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/redis/go-redis/v9"

	"temper/internal/allocation"
)

const (
	boardTimeout = time.Second
	// revisionField cannot be an experiment's key.
	revisionField = "$revision"
)

// Board is the copy of the publications in Redis: one hash with a field for
// each experiment, and a channel of the same name that announces changed fields.
// One key means that a flush or an eviction takes all of it or nothing.
type Board struct {
	client redis.UniversalClient
	store  *Store
	key    string
}

// OpenBoard prepares to use the Redis at the URL, which need not be up.
// A scheme that ends in +cluster or +sentinel names a Redis Cluster or Sentinel.
func (s *Store) OpenBoard(address string) (*Board, error) {
	quietRedis()
	client, err := newRedisClient(address)
	if malformed, ok := errors.AsType[*url.Error](err); ok {
		err = malformed.Err // the whole error would show the password
	}
	if err != nil {
		return nil, fmt.Errorf("REDIS_URL: %w", err)
	}
	return &Board{client: client, store: s, key: "temper:policies:" + s.installation}, nil
}

func newRedisClient(address string) (redis.UniversalClient, error) {
	scheme, rest, _ := strings.Cut(address, ":")
	scheme, kind, _ := strings.Cut(scheme, "+")
	address = scheme + ":" + rest
	switch kind {
	case "":
		options, err := redis.ParseURL(address)
		if err != nil {
			return nil, err
		}
		options.ContextTimeoutEnabled = true
		return redis.NewClient(options), nil
	case "cluster":
		options, err := redis.ParseClusterURL(address)
		if err != nil {
			return nil, err
		}
		options.ContextTimeoutEnabled = true
		return redis.NewClusterClient(options), nil
	case "sentinel":
		options, err := redis.ParseFailoverURL(address)
		if err != nil {
			return nil, err
		}
		if options.MasterName == "" {
			return nil, errors.New("name the master with ?master_name=")
		}
		options.ContextTimeoutEnabled = true
		return redis.NewFailoverClient(options), nil
	}
	return nil, fmt.Errorf("%q is neither cluster nor sentinel", kind)
}

// quietRedis sends go-redis's remarks on every retry to the debug log.
var quietRedis = sync.OnceFunc(func() { redis.SetLogger(redisLog{}) })

type redisLog struct{}

func (redisLog) Printf(ctx context.Context, format string, args ...any) {
	slog.DebugContext(ctx, "redis", "detail", fmt.Sprintf(format, args...))
}

// Close ends the connections.
func (b *Board) Close() error { return b.client.Close() }

// Ping says whether Redis answers.
func (b *Board) Ping(ctx context.Context) error { return b.client.Ping(ctx).Err() }

// postScript writes only if the board is still at the revision that the caller
// read. So an older policy never replaces a newer one, and a retry does nothing.
var postScript = redis.NewScript(`
	if (redis.call('HGET', KEYS[1], ARGV[1]) or '') ~= ARGV[2] then return 0 end
	redis.call('HSET', KEYS[1], ARGV[1], ARGV[3])
	for i = 4, #ARGV, 2 do
		redis.call('HSET', KEYS[1], ARGV[i], ARGV[i + 1])
		redis.call('PUBLISH', KEYS[1], ARGV[i])
	end
	return 1`)

// Sync posts what Redis lacks: the latest changes, or everything after a flush.
func (b *Board) Sync(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*boardTimeout)
	defer cancel()
	for {
		marker, err := b.field(ctx, revisionField)
		if err != nil && !errors.Is(err, redis.Nil) {
			return err
		}
		posted, _ := strconv.ParseInt(marker, 10, 64) // an empty board is at 0
		catalog, err := b.store.Catalog(ctx)
		if err != nil || posted == catalog.Revision {
			return err
		}
		if posted > catalog.Revision {
			// Postgres was restored from an older backup, and is the authority.
			if err := b.client.Del(ctx, b.key).Err(); err != nil {
				return err
			}
			continue
		}
		args := []any{revisionField, marker, nil}
		var key, body string
		if err := each(ctx, b.store.pool, []any{&key, &body, &posted}, func() { args = append(args, key, body) },
			`SELECT key, body::text, revision FROM publications WHERE revision > $1 ORDER BY revision`, posted); err != nil {
			return err
		}
		args[2] = posted
		if done, err := postScript.Run(ctx, b.client, []string{b.key}, args...).Bool(); err != nil || done {
			return err
		}
	}
}

func (b *Board) field(ctx context.Context, name string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, boardTimeout)
	defer cancel()
	return b.client.HGet(ctx, b.key, name).Result()
}

// Publication reads an experiment's policy as Redis has it.
func (b *Board) Publication(ctx context.Context, key string) (*allocation.Publication, error) {
	body, err := b.field(ctx, key)
	if err != nil {
		return nil, err
	}
	p := new(allocation.Publication)
	return p, json.Unmarshal([]byte(body), p)
}

// Watch passes on each publication as it is announced, until ctx ends.
// Announcements are lost while Redis is away, so the caller must poll as well.
func (b *Board) Watch(ctx context.Context, receive func(*allocation.Publication)) {
	subscription := b.client.Subscribe(ctx, b.key)
	defer subscription.Close()
	for announcements := subscription.Channel(); ; {
		select {
		case <-ctx.Done():
			return
		case announcement, open := <-announcements:
			if !open {
				return
			}
			if p, err := b.Publication(ctx, announcement.Payload); err == nil {
				receive(p)
			}
		}
	}
}
