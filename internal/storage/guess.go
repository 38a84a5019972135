package storage

import (
	"sync/atomic"
	"time"
)

const guessRest = 10 * time.Second

// guess is that a batch holds only new rows, which a plain insert stores faster.
// A wrong one wastes its work and leaves dead rows, so the guessing then rests.
type guess struct {
	// restUntil is in Unix nanoseconds.
	restUntil atomic.Int64
}

func (g *guess) worthTrying() bool { return time.Now().UnixNano() > g.restUntil.Load() }

func (g *guess) wasWrong() { g.restUntil.Store(time.Now().Add(guessRest).UnixNano()) }
