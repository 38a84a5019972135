// Package policycache keeps a copy of the published policies in Redis.
package policycache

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
	"temper/internal/storage"
)

const (
	timeout = time.Second
	// revisionField cannot be an experiment's key.
	revisionField = "$revision"
)

// Cache is one hash with a field for
// each experiment, and a channel of the same name that announces changed fields.
// One key means that a flush or an eviction takes all of it or nothing.
type Cache struct {
	client redis.UniversalClient
	db     *storage.DB
	key    string
}

// Open prepares to use the Redis at the URL, which need not be up.
// A scheme that ends in +cluster or +sentinel names a Redis Cluster or Sentinel.
func Open(db *storage.DB, address string) (*Cache, error) {
	quietRedis()
	client, err := newRedisClient(address)
	if malformed, ok := errors.AsType[*url.Error](err); ok {
		err = malformed.Err // the whole error would show the password
	}
	if err != nil {
		return nil, fmt.Errorf("REDIS_URL: %w", err)
	}
	return &Cache{client: client, db: db, key: "temper:policies:" + db.Installation}, nil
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
func (c *Cache) Close() error { return c.client.Close() }

// Ping says whether Redis answers.
func (c *Cache) Ping(ctx context.Context) error { return c.client.Ping(ctx).Err() }

// writeScript writes only if the cache is still at the revision that the caller
// read. So an older policy never replaces a newer one, and a retry does nothing.
var writeScript = redis.NewScript(`
	if (redis.call('HGET', KEYS[1], ARGV[1]) or '') ~= ARGV[2] then return 0 end
	redis.call('HSET', KEYS[1], ARGV[1], ARGV[3])
	for i = 4, #ARGV, 2 do
		redis.call('HSET', KEYS[1], ARGV[i], ARGV[i + 1])
		redis.call('PUBLISH', KEYS[1], ARGV[i])
	end
	return 1`)

// Sync writes what Redis lacks: the latest changes, or everything after a flush.
func (c *Cache) Sync(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*timeout)
	defer cancel()
	for {
		marker, err := c.field(ctx, revisionField)
		if err != nil && !errors.Is(err, redis.Nil) {
			return err
		}
		posted, _ := strconv.ParseInt(marker, 10, 64) // an empty cache is at 0
		catalog, err := c.db.Revisions(ctx)
		if err != nil || posted == catalog.Revision {
			return err
		}
		if posted > catalog.Revision {
			// Postgres was restored from an older backup, and is the authority.
			if err := c.client.Del(ctx, c.key).Err(); err != nil {
				return err
			}
			continue
		}
		rows, err := c.db.PublicationTextsAfter(ctx, posted)
		if err != nil {
			return err
		}
		args := []any{revisionField, marker, posted}
		for _, row := range rows {
			args = append(args, row.Key, row.Text)
			args[2] = row.Revision
		}
		if done, err := writeScript.Run(ctx, c.client, []string{c.key}, args...).Bool(); err != nil || done {
			return err
		}
	}
}

func (c *Cache) field(ctx context.Context, name string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return c.client.HGet(ctx, c.key, name).Result()
}

// Publication reads an experiment's policy as Redis has it.
func (c *Cache) Publication(ctx context.Context, key string) (*allocation.Publication, error) {
	body, err := c.field(ctx, key)
	if err != nil {
		return nil, err
	}
	p := new(allocation.Publication)
	return p, json.Unmarshal([]byte(body), p)
}

// Watch passes on each publication as it is announced, until ctx ends.
// Announcements are lost while Redis is away, so the caller must poll as well.
func (c *Cache) Watch(ctx context.Context, receive func(*allocation.Publication)) {
	subscription := c.client.Subscribe(ctx, c.key)
	context.AfterFunc(ctx, func() { _ = subscription.Close() })
	for announcement := range subscription.Channel() {
		if p, err := c.Publication(ctx, announcement.Payload); err == nil {
			receive(p)
		}
	}
}
