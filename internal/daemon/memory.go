package daemon

import (
	"math"
	"os"
	"runtime/debug"
	"syscall"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	// outsideHeap is what the cache of units maps, the program's own data, and its threads' stacks.
	outsideHeap = 110 << 20
	// leastHeap keeps the collector from running without pause under a cap that is too small anyway.
	leastHeap = 96 << 20
)

// heedMemoryCap tells the collector of a container's or a ulimit's cap. It would otherwise let the heap grow to twice what is in use.
func heedMemoryCap() {
	limit, err := memlimit.FromCgroup()
	if err != nil {
		limit = math.MaxUint64
	}
	var data syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_DATA, &data) == nil {
		limit = min(limit, data.Cur)
	}
	if limit < math.MaxInt64 && os.Getenv("GOMEMLIMIT") == "" {
		// A large block may fit in no gap of the heap, and a ulimit counts the gaps too. So a fifth stays free.
		debug.SetMemoryLimit(max(int64(limit)/5*4-outsideHeap, leastHeap))
	}
}
