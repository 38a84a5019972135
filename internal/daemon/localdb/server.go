package localdb

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

const (
	pollInterval = 10 * time.Millisecond
	// shutdownLimit leaves Postgres time for its last checkpoint.
	shutdownLimit = 2 * time.Minute
	abortLimit    = 10 * time.Second
	maxLogBytes   = 16 << 20
	logTailBytes  = 2000
)

// launcher becomes the program, and leaves behind a watchdog that shuts it down
// when descriptor 3 closes, as it does however this process ends. The watchdog
// stays in the program's process group, so the id it signals cannot be reused.
// It is forked twice because Postgres takes any child's death for a crash.
// Descriptor 4 is the server's lock and 5 its data.
const launcher = `( (exec 4>&- 5>&- >/dev/null 2>&1; read -r _ <&3; kill -CONT $$; kill -INT $$) & ); exec "$@" 3<&-`

// Server is one server, with no supervision. Its methods are for one goroutine at a time.
type Server struct {
	URL string // the same after every restart

	name    string
	folder  *Folder
	data    string             // the folder that it must reach, if any
	command []string           // program and arguments
	prepare func() error       // runs when no earlier process of this server is left
	ready   func(pid int) bool // whether it takes requests; nil for a program that ends by itself

	// The rest is of the latest Start.
	cmd      *exec.Cmd
	exited   chan struct{}
	logStart int64
}

// NewServer returns a program that serves on a socket, as the folder's account. It is not yet started, and ends on SIGINT.
func NewServer(folder *Folder, url, socket string, command ...string) *Server {
	return &Server{URL: url, name: filepath.Base(command[0]), folder: folder, command: command, ready: func(int) bool { return answers(socket) }}
}

// Start starts the server and waits until it takes requests, or runs a program to its end.
func (s *Server) Start(ctx context.Context) error {
	if err := s.launch(ctx); err != nil {
		return err
	}
	for s.ready == nil || !s.ready(s.PID()) {
		select {
		case <-s.exited:
			if s.ready == nil && s.cmd.ProcessState.Success() {
				return nil
			}
			return s.failure()
		case <-ctx.Done():
			return errors.Join(fmt.Errorf("start %s: %w", s.name, context.Cause(ctx)), s.Stop())
		case <-time.After(pollInterval):
		}
	}
	return nil
}

// Stop shuts the server down cleanly, and by force if that takes too long.
func (s *Server) Stop() error {
	if s.cmd == nil || s.endsOn(syscall.SIGINT, shutdownLimit) {
		return nil
	}
	if !s.endsOn(syscall.SIGQUIT, abortLimit) {
		s.endsOn(syscall.SIGKILL, abortLimit)
	}
	return fmt.Errorf("%s did not shut down within %v and was ended by force; see %s", s.name, shutdownLimit, s.logPath())
}

// PID returns the id of the main process from the latest Start.
func (s *Server) PID() int { return s.cmd.Process.Pid }

// Exited is closed when the main process from the latest Start has ended.
func (s *Server) Exited() <-chan struct{} { return s.exited }

func (s *Server) endsOn(signal syscall.Signal, limit time.Duration) bool {
	_ = s.cmd.Process.Signal(signal) // fails only if it has ended
	select {
	case <-s.exited:
		return true
	case <-time.After(limit):
		return false
	}
}

// lock waits until every process of an earlier run of this server is gone.
func (s *Server) lock(ctx context.Context) (*os.File, error) {
	file, err := openPrivate(filepath.Join(s.folder.Dir, s.name+".lock"))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, shutdownLimit)
	defer cancel()
	for {
		locked, err := tryLock(file)
		if locked {
			return file, nil
		}
		if err == nil {
			err = pause(ctx, pollInterval)
		}
		if err != nil {
			_ = file.Close()
			return nil, fmt.Errorf("wait for the %s of an earlier run to end (it holds %s open): %w", s.name, file.Name(), err)
		}
	}
}

// launch starts the program and passes the lock on to it and its children.
func (s *Server) launch(ctx context.Context) error {
	lock, err := s.lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	if s.prepare != nil {
		if err := s.prepare(); err != nil {
			return err
		}
	}
	log, err := openPrivate(s.logPath())
	if err != nil {
		return err
	}
	defer log.Close()
	s.logStart, err = log.Seek(0, io.SeekEnd)
	if s.logStart > maxLogBytes {
		s.logStart, err = 0, log.Truncate(0)
	}
	if err != nil {
		return err
	}
	watched, lifeline, err := os.Pipe()
	if err != nil {
		return err
	}
	defer watched.Close()

	cmd := exec.Command("/bin/sh", append([]string{"-c", launcher, s.name}, s.command...)...)
	cmd.Dir = "/"
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "TZ=UTC"} // none of our secrets, none of the user's PG settings
	cmd.Stdout, cmd.Stderr = log, log
	cmd.ExtraFiles = []*os.File{watched, lock}
	// In a session of its own, Ctrl-C does not reach it while we still drain.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: s.folder.account}
	if s.data != "" {
		data, err := os.Open(s.data)
		if err != nil {
			return errors.Join(err, lifeline.Close())
		}
		defer data.Close()
		cmd.ExtraFiles = append(cmd.ExtraFiles, data)
	}
	if err := cmd.Start(); err != nil {
		return errors.Join(fmt.Errorf("start %s: %w", s.name, err), lifeline.Close())
	}
	exited := make(chan struct{})
	s.cmd, s.exited = cmd, exited
	go func() {
		_ = cmd.Wait()
		_ = lifeline.Close()
		close(exited)
	}()
	return nil
}

// dataPath is how the program names s.data. Another account may be barred from
// its parents, such as /root, but Linux lets it in through an open descriptor.
func (s *Server) dataPath() string {
	if s.folder.account != nil && runtime.GOOS == "linux" {
		return "/proc/self/fd/5"
	}
	return s.data
}

func (s *Server) logPath() string { return filepath.Join(s.folder.Dir, s.name+".log") }

// failure explains an exit in the program's own last words.
func (s *Server) failure() error {
	output, _ := os.ReadFile(s.logPath())
	start := min(len(output), max(int(s.logStart), len(output)-logTailBytes))
	return fmt.Errorf("%s ended (%s); the end of %s:\n%s",
		s.command[0], s.cmd.ProcessState, s.logPath(), strings.TrimSpace(string(output[start:])))
}
