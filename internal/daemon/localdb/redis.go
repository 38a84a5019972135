package localdb

import (
	"fmt"
	"os/exec"
	"path/filepath"
)

// NewRedis returns a Redis for the folder, not yet started. It keeps nothing on
// disk, as all it holds can be restored from Postgres. The error wraps
// exec.ErrNotFound if redis-server is not installed.
func NewRedis(folder *Folder) (*Server, error) {
	program, err := exec.LookPath("redis-server")
	if err != nil {
		return nil, fmt.Errorf("find Redis: %w", err)
	}
	socket := filepath.Join(folder.SocketDir, "redis.sock")
	server := NewServer(folder, "unix://"+socket, socket,
		program, "--port", "0", "--unixsocket", socket, "--unixsocketperm", "700", "--dir", folder.SocketDir, "--save", "", "--appendonly", "no")
	server.name = "redis"
	return server, nil
}
