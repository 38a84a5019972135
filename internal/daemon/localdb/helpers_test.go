package localdb

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const ownerDirVariable = "LOCALDB_TEST_OWNER_DIR"

func TestMain(m *testing.M) {
	if dir := os.Getenv(ownerDirVariable); dir != "" {
		if err := serveUntilInterrupted(dir); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	m.Run()
}

// serveUntilInterrupted stands in for the allocator: it prints the database's
// URL, and after Ctrl-C it drains until its input closes.
func serveUntilInterrupted(dir string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	servers, err := Start(ctx, quietOptions(dir))
	if err != nil {
		return err
	}
	fmt.Println(servers.DatabaseURL)
	<-ctx.Done()
	fmt.Println("draining")
	_, _ = io.Copy(io.Discard, os.Stdin)
	return servers.Stop()
}

type ownerProcess struct {
	*exec.Cmd
	url    string
	input  io.Closer
	output *bufio.Scanner
}

// spawnOwner starts an owner in a process group of its own, as a shell would.
func spawnOwner(t *testing.T, program, dir string, account *syscall.Credential) *ownerProcess {
	t.Helper()
	cmd := exec.Command(program)
	cmd.Env = append(os.Environ(), ownerDirVariable+"="+dir, "PGPORT=1", "PGDATA=/nowhere")
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: account}
	input, err := cmd.StdinPipe()
	require.NoError(t, err)
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	owner := &ownerProcess{Cmd: cmd, input: input, output: bufio.NewScanner(output)}
	t.Cleanup(owner.kill)
	require.True(t, owner.output.Scan(), "the owner did not start")
	owner.url = owner.output.Text()
	return owner
}

func (o *ownerProcess) kill() {
	_ = o.Process.Kill()
	_ = o.Wait()
}

func thisProgram(t *testing.T) string {
	t.Helper()
	program, err := os.Executable()
	require.NoError(t, err)
	return program
}

func quietOptions(dir string) Options {
	return Options{Dir: dir, Redis: true, Log: slog.New(slog.DiscardHandler)}
}

func start(t *testing.T, opts Options) *Servers {
	t.Helper()
	servers, err := Start(t.Context(), opts)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, servers.Stop()) })
	return servers
}

func postgresProgram(t *testing.T, name string) string {
	t.Helper()
	bin, err := findPostgres(t.Context(), "", "")
	require.NoError(t, err)
	return filepath.Join(bin, name)
}

func psql(t *testing.T, url, sql string) *exec.Cmd {
	t.Helper()
	return exec.Command(postgresProgram(t, "psql"), "-XAtq", "-c", sql, url)
}

func query(t *testing.T, url, sql string) string {
	t.Helper()
	output, err := psql(t, url, sql).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return strings.TrimSpace(string(output))
}

// askRedis returns the line of the answer to command that follows prefix, or "" if Redis is down.
func askRedis(url, command, prefix string) string {
	output, _ := exec.Command("redis-cli", append([]string{"-s", strings.TrimPrefix(url, "unix://")}, strings.Fields(command)...)...).Output()
	_, rest, _ := strings.Cut(string(output), prefix)
	line, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(line)
}

func redisPID(url string) string { return askRedis(url, "info server", "process_id:") }

func postgresPID(dir string) string { return readPIDFile(clusterDir(dir))[pidLine] }

func send(t *testing.T, signal syscall.Signal, pid string) {
	t.Helper()
	id, err := strconv.Atoi(pid)
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(id, signal))
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, time.Minute, 20*time.Millisecond, what)
}

func mode(t *testing.T, path string) os.FileMode {
	t.Helper()
	info, err := os.Stat(path)
	require.NoError(t, err)
	return info.Mode().Perm()
}
