// Package system tests the real programs as processes: as a user runs them,
// and under load while they and their servers are broken.
package system

import (
	"context"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"temper/internal/testkit"
	"temper/internal/testkit/program"
)

var long = flag.Bool("long", false, "repeat each fault under full load, and judge speed")

// longestWait bounds a wait that takes a second or two on an idle machine.
const longestWait = 2 * time.Minute

var programsDir string

func TestMain(m *testing.M) {
	testkit.Main(m)
	_ = os.RemoveAll(programsDir)
}

var build = sync.OnceValues(func() (_ program.Built, err error) {
	// go test reuses a result until something that the test itself opened has changed.
	for _, source := range []string{"api", "cmd", "internal", "migrations"} {
		if err := filepath.WalkDir(filepath.Join("../..", source), func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			return program.Built{}, err
		}
	}
	if programsDir, err = os.MkdirTemp("", "temper-programs-"); err != nil {
		return program.Built{}, err
	}
	return program.Build(context.Background(), programsDir)
})

func programs(t *testing.T) program.Built {
	t.Helper()
	built, err := build()
	require.NoError(t, err)
	return built
}

// start runs a program until the end of the test at the latest.
func start(t *testing.T, path string, env []string, args ...string) *program.Process {
	t.Helper()
	process, err := program.Start(path, env, args...)
	require.NoError(t, err)
	t.Cleanup(process.Kill)
	return process
}

// command runs one of the allocator's commands, which must succeed, and gives its standard output.
func command(t *testing.T, env []string, args ...string) string {
	t.Helper()
	process := start(t, programs(t).Allocator, env, args...)
	require.NoError(t, process.Wait(), process.Stdout.String())
	return process.Stdout.String()
}

// failedCommand runs one that must fail, and gives all of its output.
func failedCommand(t *testing.T, env []string, args ...string) string {
	t.Helper()
	process := start(t, programs(t).Allocator, env, args...)
	require.Error(t, process.Wait(), process.Output())
	return process.Output()
}

// await waits for a condition. Unlike require.Eventually, it lets the condition fail the test.
func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(longestWait); !holds(); time.Sleep(20 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "gave up waiting until %s", what)
	}
}

// byForm picks a size for the short form or the long one.
func byForm[T any](short, full T) T {
	if *long {
		return full
	}
	return short
}

// repeats is how often a fault is caused.
func repeats() int { return byForm(1, 3) }
