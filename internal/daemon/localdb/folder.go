package localdb

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Sockets live apart from the data, since a socket's path may have only about
// 100 bytes. TMPDIR will not do: it may be as long, or closed to the servers' account.
const (
	socketParent = "/tmp"
	socketPrefix = "temper-sockets-"
)

// Folder is a data folder with a private place for its servers' sockets.
// Start and Attach manage one themselves; it is exported for test servers.
type Folder struct {
	dir       string
	socketDir string
	account   *syscall.Credential // nil means this process's own
}

// OpenFolder prepares the existing folder dir for NewPostgres and NewRedis.
func OpenFolder(dir string) (*Folder, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	folder := &Folder{dir: dir}
	if os.Geteuid() == 0 {
		if folder.account, err = unprivilegedAccount(clusterDir(dir)); err != nil {
			return nil, err
		}
	}
	if folder.socketDir, err = os.MkdirTemp(socketParent, socketPrefix); err != nil {
		return nil, fmt.Errorf("create a folder for sockets: %w", err)
	}
	if err := folder.handOver(folder.socketDir); err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	return folder, nil
}

// Dirs gives the folders of the data and of the sockets.
func (f *Folder) Dirs() (data, sockets string) { return f.dir, f.socketDir }

// Close removes the sockets and leaves the data.
func (f *Folder) Close() error { return os.RemoveAll(f.socketDir) }

// handOver gives a folder that we created to the servers' account.
func (f *Folder) handOver(path string) error {
	if f.account == nil {
		return nil
	}
	return os.Lchown(path, int(f.account.Uid), int(f.account.Gid))
}

// unprivilegedAccount picks who runs the servers for root, whom Postgres
// refuses: the owner of an existing cluster, or else a system account.
func unprivilegedAccount(cluster string) (*syscall.Credential, error) {
	if info, err := os.Stat(cluster); err == nil {
		if stat := info.Sys().(*syscall.Stat_t); stat.Uid != 0 {
			return &syscall.Credential{Uid: stat.Uid, Gid: stat.Gid}, nil
		}
	}
	for _, name := range []string{"postgres", "_postgres", "nobody"} {
		account, err := user.Lookup(name)
		if err != nil {
			continue
		}
		uid, uidErr := strconv.ParseInt(account.Uid, 10, 64)
		gid, gidErr := strconv.ParseInt(account.Gid, 10, 64)
		return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(uidErr, gidErr)
	}
	return nil, errors.New("root may not run Postgres, and there is no account named postgres or nobody: create one, or run as a normal user")
}

func isSocketDir(path string) bool {
	return filepath.Dir(path) == socketParent && strings.HasPrefix(filepath.Base(path), socketPrefix)
}

// answers reports whether a server listens on the socket.
func answers(socket string) bool {
	conn, err := net.DialTimeout("unix", socket, time.Second)
	if err != nil {
		return false
	}
	_ = conn.Close()
	return true
}
