package localdb

import (
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"github.com/go-json-experiment/json"
)

const ownerFile = "owner.lock"

// ownerRecord is what the owner file holds. The URLs appear once they may be shared.
type ownerRecord struct {
	PID         int    `json:"pid"`
	SocketDir   string `json:"socket_dir"`
	DatabaseURL string `json:"database_url,omitempty"`
	RedisURL    string `json:"redis_url,omitempty"`
}

type busyError struct {
	dir   string
	owner ownerRecord
}

func (e *busyError) Error() string {
	holder := "another process"
	if e.owner.PID != 0 {
		holder = fmt.Sprintf("process %d", e.owner.PID)
	}
	return fmt.Sprintf("the data folder %s is in use by %s: stop it, or set TEMPER_DATA_DIR to another folder", e.dir, holder)
}

// readRecord returns the zero record for a file that is empty or half written.
func readRecord(file *os.File) ownerRecord {
	var record ownerRecord
	if json.UnmarshalRead(io.NewSectionReader(file, 0, 1<<16), &record) != nil {
		return ownerRecord{}
	}
	return record
}

func (f *Folder) publish(servers *Servers) error {
	if err := f.lock.Truncate(0); err != nil {
		return err
	}
	return json.MarshalWrite(f.lock, ownerRecord{
		PID:         os.Getpid(),
		SocketDir:   f.SocketDir,
		DatabaseURL: servers.DatabaseURL,
		RedisURL:    servers.RedisURL,
	})
}

// tidy removes the sockets of an owner that was killed. Sockets that still
// answer belong to its orphans, until they have shut down, or to the folder
// that this one was copied from.
func (f *Folder) tidy() {
	dir := f.previous.SocketDir
	if isSocketDir(dir) && !answers(postgresSocket(dir)) {
		_ = os.RemoveAll(dir)
	}
}

func openPrivate(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND|syscall.O_NOFOLLOW, 0o600)
}

func tryLock(file *os.File) (bool, error) {
	switch err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); {
	case errors.Is(err, syscall.EWOULDBLOCK):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("lock %s: %w", file.Name(), err)
	}
	return true, nil
}
