package localdb

import (
	"cmp"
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

// Folder is this process's exclusive hold on a data folder, with a private place for its servers' sockets.
// Start and Attach manage one themselves; it is exported for test servers.
type Folder struct {
	Dir, SocketDir string

	account  *syscall.Credential // nil means this process's own
	lock     *os.File
	previous ownerRecord
}

// OpenFolder takes the existing folder dir for NewPostgres and NewRedis, or returns a *busyError.
func OpenFolder(dir string) (f *Folder, err error) {
	f = &Folder{}
	f.Dir, err = filepath.Abs(dir)
	if err == nil {
		f.lock, err = openPrivate(filepath.Join(dir, ownerFile))
	}
	if err != nil {
		return nil, fmt.Errorf("open the data folder: %w", err)
	}
	locked, err := tryLock(f.lock)
	f.previous = readRecord(f.lock)
	if !locked {
		_ = f.lock.Close()
		return nil, cmp.Or[error](err, &busyError{dir: dir, owner: f.previous})
	}
	f.tidy()
	if err := f.prepare(); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func (f *Folder) prepare() (err error) {
	if os.Geteuid() == 0 {
		f.account, err = unprivilegedAccount(clusterDir(f.Dir))
		if err != nil {
			return err
		}
	}
	f.SocketDir, err = os.MkdirTemp(socketParent, socketPrefix)
	if err != nil {
		return fmt.Errorf("create a folder for sockets: %w", err)
	}
	return errors.Join(f.handOver(f.SocketDir), f.publish(&Servers{}))
}

// Close removes the sockets, frees the folder and leaves the data.
func (f *Folder) Close() error {
	err := errors.Join(f.lock.Truncate(0), os.RemoveAll(f.SocketDir))
	// Closing alone would leave the lock with any child between fork and exec.
	return errors.Join(err, syscall.Flock(int(f.lock.Fd()), syscall.LOCK_UN), f.lock.Close())
}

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
